"""The executor's view: what the queue's pattern matching runs, in the order that it runs it.

It ignores headings, takes every edit before any fence, and looks for a file's name in a short
window above each block. Its mistakes are kept, since stored results line up with them.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rl_reward_pipeline.sources.instructions.actions import Action
from rl_reward_pipeline.sources.instructions.paths import matches_language

_LABEL_WINDOW = 500

_SHELL_TAGS = frozenset({"bash", "sh", "shell"})
_FILE_TAGS = frozenset(
    {"python", "typescript", "javascript", "yaml", "json", "text", "env", "properties"}
    | {"ini", "toml", "conf", "cfg"}
)
_OPENER, _DIVIDER, _CLOSER = "<<<<<<< SEARCH\n", "\n=======\n", "\n>>>>>>> REPLACE"
_TAGGED_FENCE = re.compile(r"```(\w++)[ \t]*+\n")
_HEADING = re.compile(r"\n#{2,6} +(.{1,200})")

_PATH = r"\s{0,20}`([^`\s]{1,500})`"
_FILE_LABELS = [re.compile(label + _PATH) for label in (r"\*\*File:\*\*", "File:", "Modify:")]
_EDIT_LABELS = [*_FILE_LABELS, re.compile("Edit:" + _PATH), re.compile(r"\bIn" + _PATH)]
_DECLARATIONS = [re.compile("Create" + _PATH), *_FILE_LABELS]
_PHRASE = re.compile(r"\b(?:[Ii]n|[Tt]o) `?(/[\w./-]{1,500}\.\w+)")


def _path_above(text: str, position: int, labels: Sequence[re.Pattern[str]]) -> str | None:
    """The first spelling with a hit in the window wins, and then its earliest hit."""
    for label in labels:
        if hit := label.search(text, max(0, position - _LABEL_WINDOW), position):
            return hit[1]
    return None


def _only_declared_file(text: str) -> str | None:
    paths = {path for label in _DECLARATIONS for path in label.findall(text)}
    return paths.pop() if len(paths) == 1 else None


class _Places:
    """The line number and the heading at an offset."""

    def __init__(self, text: str) -> None:
        self._line_ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
        headings = _HEADING.finditer(f"\n{text}")
        self._headings = [(-1, ""), *((hit.start(), hit[1]) for hit in headings)]

    def line(self, position: int) -> int:
        return bisect_right(self._line_ends, position) + 1

    def title(self, position: int) -> str:
        return self._headings[bisect_left(self._headings, (position,)) - 1][1]


def executors_actions(text: str) -> list[Action]:
    places = _Places(text)
    edits = list(_edit_spans(text))
    actions = []
    for start, divider, end in edits:
        if path := _path_above(text, start, _EDIT_LABELS):
            search = text[start + len(_OPENER) : divider]
            replacement = text[divider + len(_DIVIDER) : end]
            line, title = places.line(start), places.title(start)
            actions.append(Action("search_replace", path, line, replacement, search, title))
    return actions + list(_fence_actions(text, edits, places))


def _edit_spans(text: str) -> Iterator[tuple[int, int, int]]:
    """The offsets of each edit's three markers."""
    end = 0
    while (start := text.find(_OPENER, end)) >= 0:
        divider = text.find(_DIVIDER, start)
        end = text.find(_CLOSER, divider + 1) if divider >= 0 else -1
        if end < 0:
            return
        yield start, divider, end


def _fence_actions(
    text: str, edits: Sequence[tuple[int, int, int]], places: _Places
) -> Iterator[Action]:
    only_file = _only_declared_file(text)
    edit_ends = [end for _, _, end in edits]
    position = 0
    while opener := _TAGGED_FENCE.search(text, position):
        start, tag = opener.start(), opener[1].lower()
        end = text.find("```", opener.end())
        if end < 0:
            return
        position = end + 3
        next_edit = bisect_right(edit_ends, start)
        if next_edit < len(edits) and edits[next_edit][0] < end:
            continue
        line, body, title = (
            places.line(start),
            text[opener.end() : end].strip(),
            places.title(start),
        )
        if tag in _SHELL_TAGS or tag == "sql":
            yield Action("sql" if tag == "sql" else "bash", None, line, body, title=title)
        elif tag in _FILE_TAGS:
            fallback = only_file if only_file and matches_language(only_file, tag) else None
            if path := _path_above(text, start, [*_DECLARATIONS, _PHRASE]) or fallback:
                yield Action("file_write", path, line, body, title=title)
