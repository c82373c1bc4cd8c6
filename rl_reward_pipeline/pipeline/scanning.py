"""Turning log files into runs that are ready for the store, on several cores if they are many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.pipeline.workers import Workers
from rl_reward_pipeline.sources import pieces
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.claims import Found, Proposal
from rl_reward_pipeline.sources.logs import LogFile, scan_log
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.store.encoded_runs import EncodedRun

WORTH_SPREADING = 12 * 2**20  # bytes; less is read before a worker has started
_LARGEST_HANDED_OVER = 64 * 2**20  # of a file that cannot be cut, since a worker holds all its runs

Record = tuple[EncodedRun, Proposal] | Rejection
ScannedFile = tuple[LogFile, FileNotes, Iterable[Record]]
"""Its notes are complete once its records have been gone through."""


@dataclass(eq=False, slots=True)
class _LargeFile:
    file: LogFile
    cut: pieces.CutLog | None
    notes: FileNotes = field(default_factory=FileNotes)
    is_read: bool = False  # perhaps only in part, since it was refused


def scan_files(
    files: Sequence[LogFile], source: LogSource, workers: Workers
) -> Iterator[ScannedFile]:
    """In the order given. Go through each one's records before asking for the next."""
    sizes = list(map(_size, files))
    done = workers.map(_jobs(files, sizes, source), spread=sum(sizes) > WORTH_SPREADING)
    for large, own in groupby(done, key=itemgetter(0)):
        results = map(itemgetter(1), own)
        if large is None:
            yield from (scanned for result in results for scanned in result)
            continue
        file, notes = large.file, large.notes
        if large.cut:
            yield file, notes, large.cut.join(results, partial(_prepared, file.name), notes)
        else:
            yield file, notes, _records(file, source, notes)
        large.is_read = True


def _jobs(
    files: Sequence[LogFile], sizes: Sequence[int], source: LogSource
) -> Iterator[tuple[_LargeFile | None, Callable[[], Any]]]:
    """Small files go together, and large ones in pieces."""
    group: list[LogFile] = []
    filled = 0
    for file, size in zip(files, sizes, strict=True):
        cut = pieces.CutLog.of(file, source)
        is_large = cut is not None or size > _LARGEST_HANDED_OVER
        if group and (is_large or filled + size > pieces.PIECE_BYTES):
            yield None, partial(_scan_whole, group, source)
            group, filled = [], 0
        if is_large:
            yield from _jobs_of(_LargeFile(file, cut))
        else:
            group.append(file)
            filled += size
    if group:
        yield None, partial(_scan_whole, group, source)


def _jobs_of(large: _LargeFile) -> Iterator[tuple[_LargeFile, Callable[[], Any]]]:
    if large.cut is None:
        yield large, list  # this only keeps its place; it is read by the stage itself
        return
    for piece in large.cut.pieces():
        if large.is_read:
            return
        yield large, partial(pieces.scan_piece, piece, partial(_prepared, large.file.name))


def _scan_whole(files: Sequence[LogFile], source: LogSource) -> list[ScannedFile]:
    noted = [(file, FileNotes()) for file in files]
    return [(file, notes, list(_records(file, source, notes))) for file, notes in noted]


def _records(file: LogFile, source: LogSource, notes: FileNotes) -> Iterator[Record]:
    for item in scan_log(file, source, notes):
        yield _prepared(file.name, item) if isinstance(item, Found) else item


def _prepared(file: str, found: Found) -> tuple[EncodedRun, Proposal]:
    return EncodedRun.of(found.run, file), Proposal.of(found)


def _size(file: LogFile) -> int:
    with suppress(OSError):  # reading it says why
        return file.path.stat().st_size
    return 0
