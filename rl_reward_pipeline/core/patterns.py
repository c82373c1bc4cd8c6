"""Sparing costly patterns the text in which they can find nothing."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any


class Hinted:
    """A pattern that is tried only on text with one of its hints, which is far quicker to tell.

    The hints are in lower case, between bars. A test proves that every match holds one.
    """

    def __init__(self, pattern: str, flags: int = 0, *, hints: str) -> None:
        self.pattern, self.hints = re.compile(pattern, flags), hints.split("|")

    def search(self, text: str) -> re.Match[str] | None:
        return self.pattern.search(text) if self._is_hinted(text) else None

    def findall(self, text: str) -> list[Any]:
        return self.pattern.findall(text) if self._is_hinted(text) else []

    def search_lines(self, text: str) -> re.Match[str] | None:
        """For a match within one line, where a long text will have hints but most lines none."""
        present = list(filter(text.lower().__contains__, self.hints))
        return next(filter(None, map(self.pattern.search, _lines_with(text, present))), None)

    def _is_hinted(self, text: str) -> bool:
        return any(map(text.lower().__contains__, self.hints))


def _lines_with(text: str, hints: list[str]) -> Iterator[str]:
    for line in text.split("\n") if hints else ():
        lowered = line.lower()
        for hint in hints:
            if hint in lowered:
                yield line
                break


def name_test(pattern: str) -> Callable[[str], bool]:
    """Whether the pattern is in a tool's or a key's name, in any case. The same few recur."""
    search = re.compile(pattern, re.IGNORECASE).search
    return lru_cache(maxsize=1024)(lambda name: search(name) is not None)
