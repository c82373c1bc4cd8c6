"""SEARCH/REPLACE blocks, in the spellings that authors use."""

import re
from collections.abc import Sequence

from msgspec import Struct

OPENER = re.compile(r"( *)<{3,9} ?SEARCH\b")
_MARKER = re.compile(
    r"(?P<divider>={4,9}(?: ?REPLACE)?)|(?P<closer>>{3,9}(?: ?REPLACE\b.*)?)"
    r"|(?P<end><{4,9}|[<>=]{3,9} ?END\b.*)|(?P<opener><{3,9} ?SEARCH\b.*)|(?P<fence>`{3,})"
)


class Edit(Struct, frozen=True):
    line: int
    search: str
    replacement: str


def read_edit(lines: Sequence[str], start: int, indent: int) -> tuple[Edit, int] | None:
    """The edit that opens at `start` and the index after it, or None if the marker is alone.

    The scan never passes the next opener, which keeps a whole document's time linear.
    """
    divider = closer = fence = None
    stop = len(lines)
    for index in range(start + 1, len(lines)):
        match = _MARKER.fullmatch(lines[index].rstrip(), indent)
        marker = match and match.lastgroup
        if marker == "opener":
            stop = index
            break
        if closer is not None:
            # The short spelling divides with ">>>> REPLACE" and ends with a marker of its own.
            if marker in ("end", "closer"):
                return _edit(lines, start, closer, index, indent), index + 1
        elif divider is None:
            if marker == "divider":
                divider = index
            elif marker == "closer":
                closer = index
        elif marker in ("closer", "end"):
            return _edit(lines, start, divider, index, indent), index + 1
        elif marker == "fence" and fence is None:
            fence = index
    if closer is not None:
        return _edit(lines, start, closer, closer, indent), closer + 1
    if divider is not None:
        end = fence or stop
        return _edit(lines, start, divider, end, indent), end
    return None


def _edit(lines: Sequence[str], start: int, divider: int, end: int, indent: int) -> Edit:
    search, replacement = lines[start + 1 : divider], lines[divider + 1 : end]
    return Edit(start + 1, dedented(search, indent), dedented(replacement, indent))


def dedented(lines: Sequence[str], indent: int) -> str:
    """The lines as one text, without the indent of the list item that holds them."""
    margin = " " * indent
    return "\n".join([line.removeprefix(margin) for line in lines] if indent else lines)
