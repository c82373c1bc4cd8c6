"""Log files in, trajectories and rejections out."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask, mask_identifier
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.discovery import find_files, is_instruction_file
from rl_reward_pipeline.sources.draft import Draft, Finisher, Origin
from rl_reward_pipeline.sources.formats.plugin import LogFormat
from rl_reward_pipeline.sources.formats.registry import EventFormat, Readers, companions, records_of
from rl_reward_pipeline.sources.instructions.files import read_instruction_file
from rl_reward_pipeline.sources.outcome_table import OutcomeTable, read_outcome_table
from rl_reward_pipeline.sources.records import NOT_UTF8, TOO_DEEP, BadRecord, Record, decode_record
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.values import as_text

# Raise this when a reader or the masking changes, and every file is read again.
READER_VERSION = 2
MAX_BAD_IN_A_ROW = 10_000

Formats = Sequence[LogFormat | type[LogFormat]]


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    name: str  # relative to the project's root, where it lies under it
    fingerprint: str  # changes whenever reading could give another result
    folder: Path | None = None  # the source's folder or the glob's; None for a single file


def log_files(source: LogSource, root: Path, formats: Formats = ()) -> list[LogFile]:
    """The files of a source, found without opening them. Its side table is the last."""
    readers = Readers(source, formats)
    folder, paths = find_files(_normal(root / source.path), _normal(root))
    table = source.outcomes and _normal(source.outcomes)
    if table:
        if not table.is_file():
            raise UsageError(f"the table of outcomes {table} does not exist; correct `outcomes`")
        paths = [*(path for path in paths if path != table), table]
    settings = source.model_dump(mode="json", exclude={"path", "outcomes"})
    shared = digest(READER_VERSION, readers.versions, settings, table and _stamp(table))
    read_with = companions(paths)
    return [
        LogFile(
            path,
            _name(path, _normal(root)),
            digest(shared, [_stamp(part) for part in (path, *read_with.get(path, ()))]),
            folder,
        )
        for path in paths
    ]


def read_log(
    file: LogFile, source: LogSource, formats: Formats = ()
) -> Iterator[Trajectory | Rejection]:
    """Streams a file's runs. Whatever is wrong with the file or a record is a Rejection."""
    table = OutcomeTable({}, ())
    if source.outcomes:
        table = read_outcome_table(source.outcomes, source.outcome_name)
        if file.path == _normal(source.outcomes):
            yield from (_rejection(file.name, row) for row in table.bad_rows)
            return
    before = _stamp(file.path)
    try:
        yield from _read_file(file, source, table, Readers(source, formats))
    except (DataError, OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        yield _rejection(file.name, BadRecord(None, _file_fault(error)))
        return
    if change := _change(before, _stamp(file.path)):
        cause = f"the file {change} while it was read; the next run reads what is there then"
        yield Rejection(file.name, None, cause)


def read_dicts(
    records: Iterable[object], formats: Formats = (), source: LogSource | None = None
) -> Iterator[Trajectory | Rejection]:
    """Reads each record on its own, and changes none. A rejection's line counts them from 1."""
    source = source or LogSource(path=Path(os.devnull))
    origin = Origin(Path(os.devnull, "records"), "records", None, source)  # no file lies beside it
    readers, finisher = Readers(source, formats), Finisher(origin, {})
    for position, given in enumerate(records, 1):
        for item in _read_records([_as_logged(given, position)], readers, origin, finisher):
            yield _rejection(origin.name, item) if isinstance(item, BadRecord) else item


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
    file: LogFile, source: LogSource, table: OutcomeTable, readers: Readers
) -> Iterator[Trajectory | Rejection]:
    if file.folder and not file.path.resolve().is_relative_to(file.folder.resolve()):
        raise DataError("the file links outside the source's folder; add its target as a source")
    if is_instruction_file(file.path):
        yield read_instruction_file(file.path, file.name)
        return
    origin = Origin(file.path, file.name, file.folder, source)
    bad_in_a_row = 0
    finisher = Finisher(origin, table.outcomes)
    for item in _read_records(records_of(file.path), readers, origin, finisher):
        bad_in_a_row = bad_in_a_row + 1 if isinstance(item, BadRecord) else 0
        if bad_in_a_row > MAX_BAD_IN_A_ROW:
            raise DataError(f"{MAX_BAD_IN_A_ROW:,} records in a row are bad; the rest was not read")
        yield _rejection(file.name, item) if isinstance(item, BadRecord) else item


def _read_records(
    records: Iterable[Record | BadRecord], readers: Readers, origin: Origin, finisher: Finisher
) -> Iterator[Trajectory | BadRecord]:
    events: dict[EventFormat, list[Record]] = defaultdict(list)
    for record in records:
        if isinstance(record, BadRecord):
            yield record
        elif event_format := readers.event_format_of(record.value):
            events[event_format].append(record)
        else:
            yield from _finish(partial(readers.read, record.value, origin), record, finisher)
    for event_format, own in events.items():
        values = [record.value for record in own]
        yield from _finish(partial(event_format.read, values, origin), own[0], finisher)


def _finish(
    read: Callable[[], Iterable[Draft | DataError]], record: Record, finisher: Finisher
) -> Iterator[Trajectory | BadRecord]:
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
