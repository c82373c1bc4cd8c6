"""Markdown documents as pages in the report's look."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.plain_text import heading_anchor
from rl_reward_pipeline.reports.rendering import render_page

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_SCROLLER = '<div class="scroll" tabindex="0"><table>'
# Citations and long code may wrap between words. The style sheet keeps a line number whole.
_LONG_CODE = re.compile(r"(?<=<code>)([^<]{18,}(?=</code>)|[^<]+(?=</code></a>))")
_BETWEEN_WORDS = re.compile(r"(?<=[/_])(?=[^\W_])|(?=\.[^\W\d]\w{5})")


@dataclass(frozen=True, slots=True)
class _Page:
    name: str
    title: str
    body: Markup


def write_document_pages(
    folder: Path,
    documents: Mapping[str, str],
    *,
    beside_score_report: bool,
    unlisted: Collection[str] = (),
) -> list[Path]:
    """Write `X.html` for each `X.md`, given by its path under `folder`, in the menu's order."""
    pages = [_page(name, text, documents.keys()) for name, text in documents.items()]
    listed = [page for name, page in zip(documents, pages, strict=True) if name not in unlisted]
    for page in pages:
        root = "../" * page.name.count("/")
        html = render_page(
            "document.html", page=page, pages=listed, root=root, has_rewards=beside_score_report
        )
        write_text(folder / page.name, html)
    return [folder / page.name for page in pages]


def _page(name: str, text: str, siblings: Collection[str]) -> _Page:
    tokens = _markdown.parse(text)
    titles = []
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            titles.append(_words(tokens[position + 1]))
            token.attrSet("id", heading_anchor(titles[-1]))
        # The page's policy allows no `style` attribute.
        if alignment := token.attrs.pop("style", None):
            token.attrSet("class", "number" if "right" in str(alignment) else "")
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrSet("href", _rewritten(str(link.attrs["href"]), name, siblings))
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    html = html.replace("<table>", _SCROLLER).replace("</table>", "</table></div>")
    html = _LONG_CODE.sub(lambda code: _BETWEEN_WORDS.sub("<wbr>", code[0]), html)
    return _Page(_html_name(name), titles[0] if titles else name, Markup(html))


def _rewritten(href: str, within: str, siblings: Collection[str]) -> str:
    path, mark, fragment = href.partition("#")
    target = posixpath.normpath(posixpath.join(posixpath.dirname(within), unquote(path)))
    return f"{_html_name(path)}{mark}{fragment}" if target in siblings else href


def _html_name(name: str) -> str:
    return f"{name.removesuffix('.md')}.html"


def _words(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())
