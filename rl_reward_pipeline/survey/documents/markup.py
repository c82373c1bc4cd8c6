"""Markdown in which a repository's names, paths and symbols stay text."""

import re
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from rl_reward_pipeline.core.plain_text import counted, markdown_text, printable
from rl_reward_pipeline.survey.documents import citations
from rl_reward_pipeline.survey.findings import Checkout, Conflict, Dependencies, Evidence, Surveyed

# These would end a code span or a table's cell, or pass for a tag or link in a lax renderer.
_BREAKS_CODE = re.compile(r"^$|[`|]|<[A-Za-z/!?]|\]\(")


class Markdown(str):
    """Text that is Markdown already. The templates escape every other value."""


def code(text: str) -> Markdown:
    line = printable(" ".join(text.split()))
    return Markdown(markdown_text(line) if _BREAKS_CODE.search(line) else f"`{line}`")


def prose(text: str) -> Markdown:
    """A note or rule's sentence, in which only backticks mean anything."""
    parts = text.split("`")
    marked = [code(part) if place % 2 else _spaced(part) for place, part in enumerate(parts)]
    return Markdown("".join(marked))


def _spaced(text: str) -> str:
    return " " * text[:1].isspace() + markdown_text(text) + " " * text[-1:].isspace()


def code_block(text: str) -> Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markdown(f"{fence}text\n{printable(text).rstrip()}\n{fence}")


@pass_context
def line_link(page: Context, evidence: Evidence, found: Surveyed, short: bool = False) -> Markdown:
    """The file and line, as a link that opens them."""
    place = code(f"{evidence.file.rpartition('/')[2] if short else evidence.file}:{evidence.line}")
    record = found.record_with(evidence)
    if record.excerpts:
        return Markdown(f"[{place}]({page['root']}{citations.local_url(evidence, found.name)})")
    if record.checkout.web_url:
        return Markdown(f"[{place}]({citations.hosted_url(evidence, record.checkout)})")
    return place  # a stale analysis by a release that kept no lines


@pass_context
def cite(page: Context, evidence: Evidence, found: Surveyed) -> Markdown:
    place = line_link(page, evidence, found)
    is_definition = evidence.scope.rpartition(".")[2] == evidence.symbol
    symbol: str = code(evidence.scope if is_definition else evidence.symbol)
    if evidence.scope and not is_definition:
        symbol += f" in {code(evidence.scope)}"
    return Markdown(f"{place} {symbol}" + ("" if evidence.role == "own" else f" ({evidence.role})"))


@pass_context
def conflict(page: Context, clash: Conflict, found: Surveyed) -> Markdown:
    if clash.evidence is None:
        return Markdown(markdown_text(str(clash)))
    place = line_link(page, clash.evidence, found, short=True)
    return Markdown(f"{markdown_text(f'{clash.subject}: {clash.text}')} ({place})")


def version(checkout: Checkout) -> Markdown:
    if checkout.commit is None:
        return Markdown("a folder with no commit")
    short = code(checkout.commit[:10])
    return Markdown(f"[{short}]({citations.commit_url(checkout)})") if checkout.web_url else short


def specifier(needs: Dependencies, package: str) -> str:
    return code(stated) if (stated := needs.specifier(package)) else "not stated"


def page_path(name: str) -> str:
    return f"repositories/{name}.md"


@pass_context
def page_link(page: Context, found: Surveyed) -> Markdown:
    link = f"[{markdown_text(found.name)}]({page['root']}{quote(page_path(found.name))})"
    return Markdown(link + " (stale)" * found.stale)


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
    named = (code, code_block, prose, line_link, cite, conflict, specifier, version, page_link)
    templates.filters |= {each.__name__: each for each in (*named, counted)} | {
        "as_markdown": Markdown,
        "hosted_url": lambda place, checkout: Markdown(citations.hosted_url(place, checkout)),
        "joined": lambda items, by=", ": Markdown(by.join(map(_shown, items))),
        "tenths": "{:.1f}".format,
        "hundredths": "{:.2f}".format,
        "percent": lambda share: "" if share is None else f"{share:.0%}",
    }
    return templates
