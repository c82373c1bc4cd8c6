"""Log files in, trajectories and rejections out."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import MissingPathError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask_identifier
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.account import OF_AN_EARLIER_SOURCE, FileNotes
from rl_reward_pipeline.sources.claims import Found
from rl_reward_pipeline.sources.discovery import find_files
from rl_reward_pipeline.sources.draft import Origin, other_outcome
from rl_reward_pipeline.sources.formats.registry import Readers, companions
from rl_reward_pipeline.sources.outcome_table import OutcomeTable, read_outcome_table
from rl_reward_pipeline.sources.records import BadRecord, Record, decode_record
from rl_reward_pipeline.sources.scan import Formats, Scan, as_rejection, stamp_of
from rl_reward_pipeline.sources.settings import LogSource

# Raise this when a reader or the masking changes, and every file is read again.
READER_VERSION = 3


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
    shared = digest(READER_VERSION, readers.versions, settings, table and stamp_of(table))
    read_with, stamp = companions(paths), cache(stamp_of)  # many files share a companion
    files = [
        LogFile(
            path,
            _name(path, root),
            digest(shared, [stamp(part) for part in (path, *read_with.get(path, ()))]),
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
    if is_side_table(file, source):
        notes.is_table = True
        notes.table_rows = sum(outcome is not None for outcome in table.outcomes.values())
        notes.pass_over(Counter(f"the column {other_outcome(one)}" for one in table.other_columns))
        yield from (as_rejection(file.name, row) for row in table.bad_rows)
        return
    scan = Scan(Origin(file.path, file.name, file.folder, source), table, formats)
    yield from scan.accounted(scan.read_file(), notes)


def is_side_table(file: LogFile, source: LogSource) -> bool:
    return source.outcomes is not None and file.path == _normal(source.outcomes)


def read_dicts(
    records: Iterable[object], formats: Formats = (), source: LogSource | None = None
) -> Iterator[Trajectory | Rejection]:
    """Reads each record on its own, and changes none. A rejection's line counts them from 1."""
    source = source or LogSource(path=Path(os.devnull))
    origin = Origin(Path(os.devnull, "records"), "records", None, source)  # no file lies beside it
    scan = Scan(origin, OutcomeTable(), formats)
    for position, given in enumerate(records, 1):
        for item in chain(scan.read_records([_as_logged(given, position)]), scan.read_events()):
            yield as_rejection(origin.name, item) if isinstance(item, BadRecord) else item.run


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


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _name(path: Path, root: Path) -> str:
    return mask_identifier(path.as_posix().removeprefix(root.as_posix().rstrip("/") + "/"))
