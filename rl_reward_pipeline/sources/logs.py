"""Log files in, trajectories and rejections out."""

import json
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError, MissingPathError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask, mask_identifier
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.account import OF_AN_EARLIER_SOURCE, FileNotes
from rl_reward_pipeline.sources.claims import Found
from rl_reward_pipeline.sources.discovery import find_files, is_instruction_file
from rl_reward_pipeline.sources.draft import Draft, Finisher, Origin, other_outcome
from rl_reward_pipeline.sources.formats.plugin import LogFormat
from rl_reward_pipeline.sources.formats.registry import EventFormat, Readers, companions, records_of
from rl_reward_pipeline.sources.instructions.files import read_instruction_file
from rl_reward_pipeline.sources.outcome_table import OutcomeTable, read_outcome_table
from rl_reward_pipeline.sources.records import NOT_UTF8, TOO_DEEP, BadRecord, Record, decode_record
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.values import as_text

# Raise this when a reader or the masking changes, and every file is read again.
READER_VERSION = 3
MAX_BAD_IN_A_ROW = 10_000

Formats = Sequence[LogFormat | type[LogFormat]]


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    name: str  # relative to the project's root, where it lies under it
    fingerprint: str  # changes whenever reading could give another result
    folder: Path | None = None  # the source's folder or the glob's; None for a single file


@dataclass(frozen=True, slots=True)
class Listing:
    files: list[LogFile]  # its side table is the last
    skipped: list[tuple[str, str]]  # the name of each other file, and what it is taken for

    def less(self, taken: Collection[str]) -> "Listing":
        """Without the files that another source has taken."""
        again = [(file.name, OF_AN_EARLIER_SOURCE) for file in self.files if file.name in taken]
        return Listing([one for one in self.files if one.name not in taken], self.skipped + again)


def log_files(source: LogSource, root: Path, formats: Formats = ()) -> list[LogFile]:
    return list_source(source, root, formats).files


def list_source(source: LogSource, root: Path, formats: Formats = ()) -> Listing:
    """The files of a source, found without opening them."""
    readers, root = Readers(source, formats), _normal(root)
    folder, paths, skipped = find_files(_normal(root / source.path), root)
    table = source.outcomes and _normal(source.outcomes)
    if table:
        if not table.is_file():
            raise MissingPathError(f"the table {table} does not exist; correct `outcomes`")
        paths = [*(path for path in paths if path != table), table]
    settings = source.model_dump(mode="json", exclude={"path", "outcomes"})
    settings["has_pass_mark"] = source.has_pass_mark
    shared = digest(READER_VERSION, readers.versions, settings, table and _stamp(table))
    read_with = companions(paths)
    files = [
        LogFile(
            path,
            _name(path, root),
            digest(shared, [_stamp(part) for part in (path, *read_with.get(path, ()))]),
            folder,
        )
        for path in paths
    ]
    return Listing(files, [(_name(path, root), cause) for path, cause in skipped.items()])


def read_log(
    file: LogFile, source: LogSource, formats: Formats = ()
) -> Iterator[Trajectory | Rejection]:
    """One file's runs on their own, with no regard to what other files hold."""
    for item in scan_log(file, source, FileNotes(), formats):
        yield item.run if isinstance(item, Found) else item


def scan_log(
    file: LogFile, source: LogSource, notes: FileNotes, formats: Formats = ()
) -> Iterator[Found | Rejection]:
    """Streams a file's runs, filling in `notes`. Whatever is wrong with it is a Rejection."""
    table = read_outcome_table(source)
    if source.outcomes and file.path == _normal(source.outcomes):
        notes.is_table = True
        notes.table_rows = sum(outcome is not None for outcome in table.outcomes.values())
        notes.pass_over(Counter(f"the column {other_outcome(one)}" for one in table.other_columns))
        yield from (_rejection(file.name, row) for row in table.bad_rows)
        return
    origin, before = Origin(file.path, file.name, file.folder, source), _stamp(file.path)
    finisher = Finisher(origin, table)
    try:
        yield from _read_file(origin, finisher, Readers(source, formats), notes)
    except (DataError, OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        yield _rejection(file.name, BadRecord(None, _file_fault(error)))
    else:
        change = _change(before, _stamp(file.path))
        if change == "grew":
            notes.is_unfinished = True
        elif change:
            cause = f"the file {change} while it was read; the next run reads what is there then"
            yield Rejection(file.name, None, cause)
    origin.passed_over["empty files"] += before is not None and before[0] == 0
    notes.table_rows = len(finisher.table_rows)
    notes.pass_over(+origin.passed_over)


def read_dicts(
    records: Iterable[object], formats: Formats = (), source: LogSource | None = None
) -> Iterator[Trajectory | Rejection]:
    """Reads each record on its own, and changes none. A rejection's line counts them from 1."""
    source = source or LogSource(path=Path(os.devnull))
    origin = Origin(Path(os.devnull, "records"), "records", None, source)  # no file lies beside it
    readers, finisher = Readers(source, formats), Finisher(origin, OutcomeTable())
    for position, given in enumerate(records, 1):
        for item in _read_records([_as_logged(given, position)], readers, origin, finisher):
            yield _rejection(origin.name, item) if isinstance(item, BadRecord) else item.run


def _as_logged(record: object, position: int) -> Record | BadRecord:
    """A copy by way of JSON, so that it is read, and limited, just as a line of a file is."""
    if not isinstance(record, Mapping):
        return BadRecord(position, f"the record is a {type(record).__name__}, not a dict")
    try:
        return decode_record(json.dumps(record, default=_plain).encode(), position)
    except (TypeError, ValueError, RecursionError) as error:
        return BadRecord(position, f"the record is not JSON data: {error}")


def _plain(value: Any) -> Any:
    """SDKs' message objects, arrays and times, as JSON holds them."""
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    return dict(value) if isinstance(value, Mapping) else str(value)


def _read_file(
    origin: Origin, finisher: Finisher, readers: Readers, notes: FileNotes
) -> Iterator[Found | Rejection]:
    if origin.folder and not origin.path.resolve().is_relative_to(origin.folder.resolve()):
        raise DataError("the file links outside the source's folder; add its target as a source")
    items: Iterable[Found | BadRecord]
    if is_instruction_file(origin.path):
        items = [Found(read_instruction_file(origin.path, origin.name), task_is_local=True)]
    else:
        items = _read_records(records_of(origin.path), readers, origin, finisher)
    bad_in_a_row = 0
    for item in items:
        bad_in_a_row = bad_in_a_row + 1 if isinstance(item, BadRecord) else 0
        if bad_in_a_row > MAX_BAD_IN_A_ROW:
            raise DataError(f"{MAX_BAD_IN_A_ROW:,} records in a row are bad; the rest was not read")
        if isinstance(item, Found):
            notes.records += 1
            yield item
        elif item.unfinished:
            notes.is_unfinished = True
        else:
            yield _rejection(origin.name, item)


def _read_records(
    records: Iterable[Record | BadRecord], readers: Readers, origin: Origin, finisher: Finisher
) -> Iterator[Found | BadRecord]:
    events: dict[EventFormat, list[Record]] = defaultdict(list)
    for record in records:
        if isinstance(record, BadRecord):
            yield record
        elif event_format := readers.event_format_of(record.value, events):
            events[event_format].append(record)
        else:
            yield from _finish(partial(readers.read, record.value, origin), record, finisher)
    for event_format, own in events.items():
        values = [record.value for record in own]
        yield from _finish(partial(event_format.read, values, origin), own[0], finisher)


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


def _rejection(origin: str, record: BadRecord) -> Rejection:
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


def _stamp(path: Path) -> tuple[int, int] | None:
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


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _name(path: Path, root: Path) -> str:
    return mask_identifier(
        (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    )
