"""One reading of one file: its records as runs, and the account of what else it held."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.claims import Found
from rl_reward_pipeline.sources.discovery import is_instruction_file
from rl_reward_pipeline.sources.draft import Draft, Finisher, Origin
from rl_reward_pipeline.sources.formats.plugin import LogFormat
from rl_reward_pipeline.sources.formats.registry import EventFormat, Readers, records_of
from rl_reward_pipeline.sources.instructions.files import read_instruction_file
from rl_reward_pipeline.sources.outcome_table import OutcomeTable
from rl_reward_pipeline.sources.records import NOT_UTF8, TOO_DEEP, BadRecord, Record
from rl_reward_pipeline.sources.values import as_text

MAX_BAD_IN_A_ROW = 10_000
FILE_FAULTS = (DataError, OSError, EOFError, UnicodeDecodeError, zlib.error)
_LINKS_OUTSIDE = "the file links outside the source's folder; add its target as a source"
_CHANGED = "the file {} while it was read; the next run reads what is there then"

Formats = Sequence[LogFormat | type[LogFormat]]
Run = TypeVar("Run")


class Scan:
    def __init__(self, origin: Origin, table: OutcomeTable, formats: Formats = ()) -> None:
        self.origin = origin
        self.readers = Readers(origin.source, formats)
        self.finisher = Finisher(origin, table)
        self._events: dict[EventFormat, list[Record]] = defaultdict(list)
        self._before = stamp_of(origin.path)

    @property
    def links_outside(self) -> bool:
        path, folder = self.origin.path, self.origin.folder
        return folder is not None and not path.resolve().is_relative_to(folder.resolve())

    def read_file(self) -> Iterator[Found | BadRecord]:
        path = self.origin.path
        if self.links_outside:
            raise DataError(_LINKS_OUTSIDE)
        if is_instruction_file(path):
            yield Found(read_instruction_file(path, self.origin.name), task_is_local=True)
        else:
            yield from self.read_records(records_of(path))
            yield from self.read_events()

    def read_records(self, records: Iterable[Record | BadRecord]) -> Iterator[Found | BadRecord]:
        """Events are set aside, for `read_events`."""
        for record in records:
            if isinstance(record, BadRecord):
                yield record
            elif event_format := self.readers.event_format_of(record.value, self._events):
                self._events[event_format].append(record)
            else:
                yield from self.read_runs(record)

    def read_runs(self, record: Record) -> Iterator[Found | BadRecord]:
        return _finish(partial(self.readers.read, record.value, self.origin), record, self.finisher)

    def read_events(self) -> Iterator[Found | BadRecord]:
        events, self._events = self._events, defaultdict(list)
        for event_format, own in events.items():
            read = partial(event_format.read, [record.value for record in own], self.origin)
            yield from _finish(read, own[0], self.finisher)

    def accounted(
        self, items: Iterable[Run | BadRecord], notes: FileNotes
    ) -> Iterator[Run | Rejection]:
        """The whole file's items, filling in `notes`. Whatever is wrong with it is a Rejection."""
        origin = self.origin
        try:
            yield from _counted(items, origin.name, notes)
        except FILE_FAULTS as error:
            yield as_rejection(origin.name, BadRecord(None, _file_fault(error)))
        else:
            change = _change(self._before, stamp_of(origin.path))
            if change == "grew":
                notes.is_unfinished = True
            elif change:
                yield Rejection(origin.name, None, _CHANGED.format(change))
        origin.passed_over["empty files"] += self._before is not None and self._before[0] == 0
        notes.table_rows = len(self.finisher.table_rows)
        notes.pass_over(+origin.passed_over)


def _counted(
    items: Iterable[Run | BadRecord], name: str, notes: FileNotes
) -> Iterator[Run | Rejection]:
    bad_in_a_row = 0
    for item in items:
        bad_in_a_row = bad_in_a_row + 1 if isinstance(item, BadRecord) else 0
        if bad_in_a_row > MAX_BAD_IN_A_ROW:
            raise DataError(f"{MAX_BAD_IN_A_ROW:,} records in a row are bad; the rest was not read")
        if not isinstance(item, BadRecord):
            notes.records += 1
            yield item
        elif item.unfinished:
            notes.is_unfinished = True
        else:
            yield as_rejection(name, item)


def _finish(
    read: Callable[[], Iterable[Draft | DataError]], record: Record, finisher: Finisher
) -> Iterator[Found | BadRecord]:
    """A record may hold several runs, and a bad one leaves the others standing."""

    text = ""

    def bad(error: Exception) -> BadRecord:
        nonlocal text
        text = text or as_text(record.value)
        cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
        return BadRecord(record.line, cause, text)

    try:
        for draft in read():
            try:
                yield finisher.finish(draft) if isinstance(draft, Draft) else bad(draft)
            except DataError as error:
                yield bad(error)
    except (DataError, RecursionError) as error:
        yield bad(error)


def as_rejection(origin: str, record: BadRecord) -> Rejection:
    excerpt = shorten(mask(record.text[:8192]), 200)
    return Rejection(origin, record.line, mask(record.cause), excerpt)


def _file_fault(error: Exception) -> str:
    if isinstance(error, DataError):
        return str(error)
    if isinstance(error, UnicodeDecodeError):
        return NOT_UTF8
    if isinstance(error, FileNotFoundError):
        return "the file vanished before it was read"
    if isinstance(error, OSError) and error.strerror:
        return f"the file cannot be read: {error.strerror}"
    return f"the packed file is damaged or incomplete: {error}"


def stamp_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _change(before: tuple[int, int] | None, after: tuple[int, int] | None) -> str | None:
    if before == after:
        return None
    if before is None or after is None:
        return "vanished" if after is None else "appeared"
    return "grew" if after[0] > before[0] else "shrank" if after[0] < before[0] else "changed"
