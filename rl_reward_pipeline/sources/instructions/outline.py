"""A document as a flat run of headings, lines of prose and blocks."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from msgspec import Struct

from rl_reward_pipeline.sources.instructions.blocks import Fence, lift_blocks
from rl_reward_pipeline.sources.instructions.edits import Edit

# Labels are read from the text as written, so inline markup and lists are left unparsed.
_PARSER = (
    MarkdownIt("zero", {"html": True})
    .enable(["heading", "lheading", "hr", "html_block"])
    .disable(["inline", "text_join"])
)
_MAY_BE_STRUCTURE = re.compile(r"\s*+(?:#|<!--|(?P<underline>=++|-++)\s*+$|.*-->)")
_BOLD_STEP = re.compile(r"\*\*(?:Step|Task|Phase) \d", re.IGNORECASE)
_BELOW_ALL_HEADINGS = 7


class Heading(Struct, frozen=True):
    level: int
    text: str


def outline(text: str) -> Iterator[Heading | Fence | Edit | str]:
    """The parts in order. Rules, and whatever an HTML comment hides, are left out."""
    prose, blocks = lift_blocks(text)
    headings, hidden = _structure(prose)
    for index, line in enumerate(prose):
        if index in hidden:
            continue
        if part := headings.get(index) or blocks.get(index):
            yield part
        elif line := line.strip():
            yield Heading(_BELOW_ALL_HEADINGS, line) if _BOLD_STEP.match(line) else line


def _structure(prose: list[str]) -> tuple[dict[int, Heading], set[int]]:
    """The headings by line, and the lines that hold nothing to read.

    Plain paragraphs are kept from the parser, where they would take most of the time.
    """
    candidates: dict[int, str] = {}
    for index, match in enumerate(map(_MAY_BE_STRUCTURE.match, prose)):
        if match:
            if match["underline"] and index:
                candidates[index - 1] = prose[index - 1]
            candidates[index] = prose[index]
    lines = list(candidates)
    headings: dict[int, Heading] = {}
    hidden: set[int] = set()
    for token, following in pairwise([*_PARSER.parse("\n".join(candidates.values())), None]):
        if token is None or token.map is None:
            continue
        first, last = lines[token.map[0]], lines[token.map[1] - 1]
        if token.type == "heading_open" and following:
            if first < last:  # the underline
                hidden.add(last)
                last -= 1
            headings[last] = Heading(int(token.tag[1]), following.content.rpartition("\n")[2])
        elif token.type == "hr" or (token.type == "html_block" and "<!--" in token.content):
            hidden.update(range(first, last + 1))
    return headings, hidden
