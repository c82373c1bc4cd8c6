"""A document as a flat run of headings, lines of prose and blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from rl_reward_pipeline.sources.instructions.blocks import Fence, lift_blocks
from rl_reward_pipeline.sources.instructions.edits import Edit

# Labels are read from the text as written, so inline markup and lists are left unparsed.
_PARSER = (
    MarkdownIt("zero", {"html": True})
    .enable(["heading", "lheading", "hr", "html_block"])
    .disable(["inline", "text_join"])
)
_BOLD_STEP = re.compile(r"\*\*(?:Step|Task|Phase) \d", re.IGNORECASE)
_BELOW_ALL_HEADINGS = 7


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str


Part = Heading | Fence | Edit | str


def outline(text: str) -> Iterator[Part]:
    """The parts in order. What an HTML comment hides is left out."""
    prose, blocks = lift_blocks(text)
    waiting = sorted(blocks, reverse=True)
    level = 0
    for token in _PARSER.parse("\n".join(prose)):
        if token.map is None:
            continue
        start, end = token.map
        while waiting and waiting[-1] < start:
            yield blocks[waiting.pop()]
        if token.type in ("heading_open", "paragraph_open"):
            level = int(token.tag[1]) if token.type == "heading_open" else 0
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            while waiting and waiting[-1] < end:
                waiting.pop()
        elif token.type == "inline" and level:
            *above, title = token.content.split("\n")
            yield from _lines(above)
            yield Heading(level, title)
        elif token.content:
            yield from _lines(token.content.split("\n"))
    yield from (blocks[index] for index in reversed(waiting))


def _lines(lines: list[str]) -> Iterator[Part]:
    for line in filter(None, map(str.strip, lines)):
        yield Heading(_BELOW_ALL_HEADINGS, line) if _BOLD_STEP.match(line) else line
