"""Streams the JSON values of a file, packed or not, each with its line."""

import gc
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import msgspec

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.translation import is_conversation
from rl_reward_pipeline.sources.unpacking import open_unpacked

MAX_RECORD_BYTES = 64 * 2**20
MAX_DEPTH = 200

TOO_LARGE = f"the record is larger than {MAX_RECORD_BYTES >> 20} MB; split or shorten it"
TOO_DEEP = f"the record is nested more than {MAX_DEPTH} levels deep; flatten it"
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"
_CARRIAGE_RETURNS = "the lines end in a bare CR; save the file with LF or CRLF line endings"
_HALF_WRITTEN = "the last record is incomplete; it is read once the rest has been written"

_CHUNK = 2**20
_BOM = b"\xef\xbb\xbf"
_JSON_LINE = re.compile(rb'\A[{\[]|^[ \t]*(?:\{\s*"|\[\s*\{)', re.MULTILINE)
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_CUT_TOKEN = re.compile(r"[-+.\w\\]{0,12}\s*")  # the start of a number, a literal or an escape
# Python's own writer leaves NaN and lone surrogates in JSON, and shells leave control characters.
_LENIENT = json.JSONDecoder(strict=False)


class Record(msgspec.Struct, frozen=True):
    line: int | None
    value: Any


@dataclass(frozen=True, slots=True)
class BadRecord:
    line: int | None
    cause: str
    text: str = ""
    unfinished: bool = False  # a last line that its writer may yet complete


def read_records(path: Path) -> Iterator[Record | BadRecord]:
    """Each line of JSON Lines, element of a top-level array, or document.

    A list of chat messages is one record. Raises DataError for a file that holds no JSON at all.
    """
    with open_unpacked(path) as stream:
        head = _head(stream)
        if _is_line_by_line(head, path):
            for number, line in numbered_lines(stream):
                yield from decode_line(number, line)
        elif head.startswith(b"[") and (elements := _elements_at_once(path)):
            yield from (decode_record(data, line) for line, data in elements)
        else:
            yield from _Documents(io.TextIOWrapper(stream, "utf-8-sig", "surrogatepass"))


def is_json_lines(path: Path) -> bool:
    with open_unpacked(path) as stream:
        return _is_line_by_line(_head(stream), path)


def _head(stream: "io.BufferedReader[Any]") -> bytes:
    head = stream.peek().removeprefix(_BOM).lstrip()
    if not json.detect_encoding(head).startswith("utf-8") and b"{" in head[:16]:
        raise DataError(NOT_UTF8)
    if head and not _JSON_LINE.search(head):
        raise DataError(f"unknown format: the file is not JSON, and {_seems(head[:4096])}")
    return head


def _seems(head: bytes) -> str:
    convert = "write each run as a line of JSON, with its messages"
    if b"\x00" in head:
        return "seems to be binary; of those, only packed JSON, Parquet and .eval files are read"
    if head.startswith(b"<"):
        return f"seems to be XML or HTML; {convert}"
    if re.match(rb"---|(?:- )?\w+:\s", head):
        return f"seems to be YAML or a transcript; {convert}"
    if re.fullmatch(rb'[\w" .-]{0,40}(?:[,;\t][\w" .-]{1,40})+\r?', head.partition(b"\n")[0]):
        return f"seems to be a table; name it in the source's outcomes, or {convert}"
    return f"seems to be plain text; {convert}"


def decode_record(data: bytes, line: int | None) -> Record | BadRecord:
    if len(data) > MAX_RECORD_BYTES + 2:
        return BadRecord(line, TOO_LARGE)
    try:
        try:
            value = msgspec.json.decode(data)
        except ValueError:
            value = _LENIENT.decode(data.decode("utf-8-sig", "surrogatepass"))
    except (ValueError, RecursionError) as error:
        return BadRecord(line, _cause(error), data[:_CHUNK].decode(errors="replace"))
    return _within_depth(line, value)


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, UnicodeDecodeError):
        return NOT_UTF8
    if isinstance(error, json.JSONDecodeError):
        return f"malformed JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return "malformed JSON: a number is too long"


def _within_depth(line: int | None, value: Any) -> Record | BadRecord:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        # What the lists and dicts of a level hold, ten times as fast as a loop would gather it.
        if not (level := gc.get_referents(*level)):
            return Record(line, value)
    return BadRecord(line, TOO_DEEP)


def _is_line_by_line(head: bytes, path: Path) -> bool:
    first, _, rest = head.partition(b"\n")
    first = first.rstrip()
    if first in (b"[", b"{"):
        # A document's second line cannot open an object, so there the brace is a broken record.
        return first == b"{" and rest.startswith(b"{")
    if {".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes}:
        return True
    if not rest.strip():
        return not first.startswith(b"[")
    return not first.endswith((b",", b":", b"[", b"{"))


def _elements_at_once(path: Path) -> list[tuple[int, bytes]]:
    """The lines and texts of a small, sound array of records, which msgspec splits much faster."""
    if path.stat().st_size > 16 * _CHUNK:
        return []
    data = path.read_bytes()
    try:
        texts = list(map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw])))
        if is_conversation([msgspec.json.decode(text) for text in texts[:1]]):
            return []
    except (ValueError, RecursionError):
        return []
    elements, line, start, end = [], 1, 0, data.index(b"[") + 1
    for text in texts:
        begins = data.index(text[:1], end)
        line += data.count(b"\n", start, begins)
        start, end = begins, begins + len(text)
        elements.append((line, text))
    return elements


def numbered_lines(stream: "io.BufferedReader[Any]") -> Iterator[tuple[int, bytes]]:
    """Those that are not blank. Of one that is too large, only enough to show that."""
    number = 0
    while line := stream.readline(MAX_RECORD_BYTES + 3):
        number += 1
        if line.removeprefix(_BOM).isspace() or line == _BOM:
            ahead = stream.peek()
            number += stream.read(len(ahead) - len(ahead.lstrip())).count(b"\n")
            continue
        rest = line if len(line) > MAX_RECORD_BYTES + 2 else b""
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(_CHUNK)
        yield number, line


def decode_line(number: int, line: bytes) -> list[Record | BadRecord]:
    record = decode_record(line, number)
    if isinstance(record, Record):
        is_list = _is_list_of_records(record.value)
        return [Record(number, element) for element in record.value] if is_list else [record]
    if record.cause == TOO_LARGE:
        return [record]
    if b"}\r{" in line:
        return [BadRecord(number, _CARRIAGE_RETURNS, record.text)]
    return [record if line.endswith(b"\n") else replace(record, unfinished=_is_cut_short(line))]


def _is_cut_short(line: bytes) -> bool:
    """Whether the line is sound JSON as far as it goes."""
    text = line.decode("utf-8-sig", "replace").lstrip()
    try:
        _LENIENT.decode(text)
    except json.JSONDecodeError as error:
        return text.startswith(("{", "[")) and _fails_at_end(error)
    except (ValueError, RecursionError):
        pass
    return False


def _fails_at_end(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or bool(_CUT_TOKEN.fullmatch(error.doc, error.pos))


def _is_list_of_records(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict | list) and not is_conversation(value)


class _Documents:
    """Values that may span lines, parsed from a window that slides over the text."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._window = ""
        self._position = 0
        self._line = 1
        self._indent = ""  # what stands before the current value on its line

    def __iter__(self) -> Iterator[Record | BadRecord]:
        while opening := self._next_character():
            yield from self._array() if opening == "[" else [self._value()]

    def _array(self) -> Iterator[Record | BadRecord]:
        line = self._line
        self._advance(self._position + 1)
        messages: list[Any] = []
        previous: Record | BadRecord | None = None
        while (opening := self._next_character()) not in ("]", ""):
            record = self._value()
            if messages and isinstance(record, BadRecord):
                yield record  # a conversation with a message missing would mislead
                self._skip_to(None)
                return
            if isinstance(record, Record) and (
                messages or (previous is None and is_conversation([record.value]))
            ):
                messages.append(record.value)
            else:
                yield record
            previous = record
        if opening:
            self._advance(self._position + 1)
            yield from [Record(line, messages)] if messages else []
        elif not isinstance(previous, BadRecord):
            yield BadRecord(self._line, f"the array is not closed: {_HALF_WRITTEN}")

    def _value(self) -> Record | BadRecord:
        line = self._line
        while True:
            try:
                value, end = _LENIENT.raw_decode(self._window, self._position)
            except json.JSONDecodeError as error:
                cut_off = _fails_at_end(error)
                if cut_off and len(self._window) - self._position > MAX_RECORD_BYTES:
                    return self._give_up(line, TOO_LARGE)
                if cut_off and self._fill():
                    continue
                line += self._window.count("\n", self._position, error.pos)
                return self._give_up(line, f"malformed JSON: {error.msg.removesuffix(' at')}")
            except (ValueError, RecursionError) as error:
                return self._give_up(line, _cause(error))
            self._advance(end)
            return _within_depth(line, value)

    def _give_up(self, line: int, cause: str) -> BadRecord:
        """Goes on at the next value that is indented like the bad one, if there is one."""
        text = self._window[self._position : self._position + 4096]
        if not self._skip_to(f"\n{self._indent}{{"):
            cause += "; nothing after it could be read"
        return BadRecord(line, cause, text)

    def _skip_to(self, marker: str | None) -> bool:
        while not marker or (found := self._window.find(marker, self._position)) < 0:
            self._advance(max(self._position, len(self._window) - len(marker or "")))
            if not self._fill():
                self._advance(len(self._window))
                return False
        self._advance(found)
        return True

    def _next_character(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._window, self._position)
            if gap and "\n" in gap[0]:
                self._indent = gap[0].rpartition("\n")[2]
            self._advance(gap.end() if gap else self._position)
            if self._position < len(self._window) or not self._fill():
                return self._window[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += self._window.count("\n", self._position, position)
        self._position = position

    def _fill(self) -> bool:
        """Doubles what is unread, up to the size limit, so a long value is parsed few times."""
        unread = self._window[self._position :]
        more = self._stream.read(max(_CHUNK, min(len(unread), MAX_RECORD_BYTES - len(unread))))
        if more:
            self._window, self._position = unread + more, 0
        return bool(more)
