"""Markdown in which a repository's names, paths and symbols stay text."""

from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from rl_reward_pipeline.core.plain_text import counted, markdown_text, printable
from rl_reward_pipeline.survey.findings import Checkout, Dependencies, Evidence, Surveyed


class Markdown(str):
    """Text that is Markdown already. The templates escape every other value."""


def code(text: str) -> Markdown:
    line = printable(" ".join(text.split()))
    return Markdown(markdown_text(line) if set(line) & set("`|<[") or not line else f"`{line}`")


def prose(text: str) -> Markdown:
    """A note or rule's sentence, in which only backticks mean anything."""
    parts = text.split("`")
    marked = [code(part) if place % 2 else _spaced(part) for place, part in enumerate(parts)]
    return Markdown("".join(marked))


def _spaced(text: str) -> str:
    return " " * text[:1].isspace() + markdown_text(text) + " " * text[-1:].isspace()


def line_link(evidence: Evidence, checkout: Checkout, short: bool = False) -> Markdown:
    """The file and line, linked to the commit if the repository has a web page."""
    place = code(f"{evidence.file.rpartition('/')[2] if short else evidence.file}:{evidence.line}")
    if not checkout.web_url:
        return place
    as_source = "?plain=1" if evidence.file.endswith((".md", ".ipynb")) else ""
    file = f"{checkout.web_url}/blob/{checkout.commit}/{quote(evidence.file)}"
    return Markdown(f"[{place}]({file}{as_source}#L{evidence.line})")


def cite(evidence: Evidence, checkout: Checkout) -> Markdown:
    place = line_link(evidence, checkout)
    is_definition = evidence.scope.rpartition(".")[2] == evidence.symbol
    symbol: str = code(evidence.scope if is_definition else evidence.symbol)
    if evidence.scope and not is_definition:
        symbol += f" in {code(evidence.scope)}"
    return Markdown(f"{place} {symbol}" + ("" if evidence.role == "own" else f" ({evidence.role})"))


def version(checkout: Checkout) -> Markdown:
    if checkout.commit is None:
        return Markdown("a folder with no commit")
    short = code(checkout.commit[:10])
    return (
        Markdown(f"[{short}]({checkout.web_url}/tree/{checkout.commit})")
        if checkout.web_url
        else short
    )


def specifier(needs: Dependencies, package: str) -> str:
    return code(stated) if (stated := needs.specifier(package)) else "not stated"


def days(count: float) -> str:
    return f"{round(count, 1):g} day{'s' * (count != 1)}"


def page_path(name: str) -> str:
    return f"repositories/{name}.md"


def page_link(repository: Surveyed) -> Markdown:
    link = f"[{markdown_text(repository.name)}]({quote(page_path(repository.name))})"
    return Markdown(link + " (stale)" * repository.stale)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    return value if isinstance(value, Markdown) else markdown_text(str(value))


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        each.__name__: each
        for each in (code, prose, line_link, cite, specifier, version, page_link, days, counted)
    }
    templates.filters["joined"] = lambda items, by=", ": Markdown(by.join(map(_shown, items)))
    return templates
