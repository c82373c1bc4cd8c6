"""Templates, and the frame that every page shares: one style sheet and a strict policy."""

import base64
import hashlib
from datetime import date
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.core.plain_text import counted, markdown_text, printable, shorten
from rl_reward_pipeline.reports.addresses import address

GENERATOR = "rl-reward"
NO_VALUE = "\N{EN DASH}"
OUTCOMES = {
    "success": "succeeded",
    "failure": "failed",
    "suspect": "suspect",
    "excluded": "excluded",
    "unfinished": "unfinished",
    "unknown": "no outcome",
}


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def render_page(template: str, script: str = "", *, served: bool = False, **values: object) -> str:
    """A page that runs only `script` and what that loads, and calls no server but its own."""
    style = joined("styles")
    policy = [
        "default-src 'none'",
        f"style-src {_hash_source(style)}",
        *([f"script-src {_hash_source(script)} 'strict-dynamic'"] if script else []),
        *(["connect-src 'self'"] if served else []),
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    frame = {"style": Markup(style), "script": Markup(script), "policy": Markup("; ".join(policy))}
    return render(template, generator=GENERATOR, served=served, **frame, **values)


@cache
def joined(folder: str) -> str:
    """The files of one of this package's folders, in order of name."""
    entries = sorted((files(__package__) / folder).iterdir(), key=lambda entry: entry.name)
    return "\n".join(entry.read_text(encoding="utf-8") for entry in entries)


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _figure(value: float | None, form: str = ".2f") -> str:
    return NO_VALUE if value is None else format(value, form).replace("-", "\N{MINUS SIGN}")


def _day(day: date) -> str:
    return f"{day.day} {day:%b} {day.year}"


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rl_reward_pipeline.reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": counted,
        "day": _day,
        "figure": _figure,
        "markdown": markdown_text,
        "number": lambda count: _figure(count, ","),
        "percent": lambda share: _figure(share, ".0%"),
        "shorten": shorten,
    }
    environment.globals |= {"FLAGS": FLAGS, "KINDS": FAILURE_KINDS, "OUTCOMES": OUTCOMES}
    environment.globals["address"] = address
    return environment
