"""Showing users' text so that it stays text."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore inside a word is no emphasis, and a colon or dot only matters where it makes a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def printable(text: str) -> str:
    """The text with terminal escapes and direction overrides spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, width: int) -> str:
    """One printable line of at most `width` characters."""
    head = text[: width * 8]
    line = printable(" ".join(head.split()))
    return line if len(line) <= width and head == text else f"{line[: width - 1]}…"


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is, in a table's cell too."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(" ".join(text.split())))


def spreadsheet_text(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def heading_anchor(title: str) -> str:
    """As GitHub names a heading, so that one link works in Markdown and in HTML."""
    kept = (letter for letter in title.lower() if letter.isalnum() or letter in " -_")
    return "".join(kept).replace(" ", "-")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
