"""A large log of JSON Lines in pieces, which several processes can scan at once.

Little in such a log depends on the lines before: the number that a repeated run without an id gets,
and events, which are read together. A piece is scanned as if it began the file. The lines for
which that proves wrong are read again, in order, as the pieces are joined.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic

import msgspec

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.claims import Found
from rl_reward_pipeline.sources.discovery import is_instruction_file
from rl_reward_pipeline.sources.draft import Origin
from rl_reward_pipeline.sources.formats.registry import is_container
from rl_reward_pipeline.sources.logs import LogFile, is_side_table
from rl_reward_pipeline.sources.outcome_table import read_outcome_table
from rl_reward_pipeline.sources.records import (
    BadRecord,
    Record,
    decode_line,
    is_json_lines,
    numbered_lines,
    read_records,
)
from rl_reward_pipeline.sources.scan import FILE_FAULTS, Run, Scan
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.unpacking import open_unpacked

PIECE_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Piece:
    file: LogFile
    source: LogSource
    lines: list[tuple[int, bytes]]


class ScannedLine(msgspec.Struct, Generic[Run]):
    number: int
    text: bytes  # empty where it cannot need reading again
    items: list[Run | BadRecord] | None = None  # None where it is sure to
    uses: list[tuple[str, int, int]] = []  # each derived id, with its uses before and after
    table_rows: list[str] = []
    passed_over: dict[str, int] = {}


class CutLog:
    """The side of the process that hands out the pieces, and gets them back in order."""

    def __init__(self, file: LogFile, source: LogSource) -> None:
        self._file, self._source = file, source
        self._scan = _scan_of(file, source)
        self._fault: Exception | None = None  # that ended the file early

    @classmethod
    def of(cls, file: LogFile, source: LogSource) -> "CutLog | None":
        """None for a small file, and for any but JSON Lines that begin with a whole run."""
        try:
            if file.path.stat().st_size <= PIECE_BYTES or is_side_table(file, source):
                return None
            log = cls(file, source)
            return log if log._holds_runs_by_line() else None
        except FILE_FAULTS:
            return None  # reading it whole says why

    def pieces(self) -> Iterator[Piece]:
        lines, size = [], 0
        try:
            with open_unpacked(self._file.path) as stream:
                for number, text in numbered_lines(stream):
                    lines.append((number, text))
                    size += len(text)
                    if size >= PIECE_BYTES:
                        yield Piece(self._file, self._source, lines)
                        lines, size = [], 0
        except FILE_FAULTS as error:
            self._fault = error
        yield Piece(self._file, self._source, lines)

    def join(
        self,
        scanned: Iterable[list[ScannedLine[Run]]],
        prepare: Callable[[Found], Run],
        notes: FileNotes,
    ) -> Iterator[Run | Rejection]:
        """What `scan_log` gives for the whole file, with each run prepared."""
        return self._scan.accounted(self._joined(scanned, prepare), notes)

    def _holds_runs_by_line(self) -> bool:
        path = self._file.path
        if self._scan.links_outside or is_instruction_file(path) or is_container(path):
            return False
        first = next(read_records(path), None) if is_json_lines(path) else None
        return isinstance(first, Record) and not self._scan.readers.may_be_event(first.value)

    def _joined(
        self, scanned: Iterable[list[ScannedLine[Run]]], prepare: Callable[[Found], Run]
    ) -> Iterator[Run | BadRecord]:
        scan, uses = self._scan, self._scan.finisher.uses
        for line in (line for piece in scanned for line in piece):
            if line.items is None or any(uses.get(key, 0) != was for key, was, _ in line.uses):
                records = decode_line(line.number, line.text)
                yield from _prepared(scan.read_records(records), prepare)
                continue
            uses.update((key, now) for key, _, now in line.uses)
            scan.finisher.table_rows.update(line.table_rows)
            scan.origin.passed_over.update(line.passed_over)
            yield from line.items
        if self._fault:
            raise self._fault
        yield from _prepared(scan.read_events(), prepare)


def scan_piece(piece: Piece, prepare: Callable[[Found], Run]) -> list[ScannedLine[Run]]:
    """The side of a worker. `prepare` makes of each run what is to be sent back."""
    scan, uses = _scan_of(piece.file, piece.source), dict[str, int]()
    finisher, passed_over, lines = scan.finisher, scan.origin.passed_over, []
    for number, text in piece.lines:
        own: dict[str, int] = {}
        finisher.uses = ChainMap(own, uses)
        line: ScannedLine[Run] = ScannedLine(number, text)
        if (items := _whole_runs(scan, decode_line(number, text))) is not None:
            line.text, line.items = text if own else b"", list(_prepared(items, prepare))
            line.uses = [(key, uses.get(key, 0), now) for key, now in own.items()]
            line.table_rows, line.passed_over = list(finisher.table_rows), dict(passed_over)
        lines.append(line)
        uses |= own
        finisher.table_rows.clear()
        passed_over.clear()
    return lines


def _whole_runs(scan: Scan, records: list[Record | BadRecord]) -> list[Found | BadRecord] | None:
    """None where the line bears on the rest of the file."""
    items: list[Found | BadRecord] = []
    try:
        for record in records:
            if isinstance(record, BadRecord):
                items.append(record)
            elif scan.readers.may_be_event(record.value):
                return None
            else:
                items += scan.read_runs(record)
    except FILE_FAULTS:
        return None
    return items


def _prepared(
    items: Iterable[Found | BadRecord], prepare: Callable[[Found], Run]
) -> Iterator[Run | BadRecord]:
    return (prepare(item) if isinstance(item, Found) else item for item in items)


def _scan_of(file: LogFile, source: LogSource) -> Scan:
    return Scan(Origin(file.path, file.name, file.folder, source), read_outcome_table(source))
