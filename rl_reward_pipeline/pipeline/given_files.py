"""Reading the files that a command or a program is given, with no store."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.sources.logs import Formats, LogFile, log_files, read_log
from rl_reward_pipeline.sources.settings import LogSource

STANDARD_INPUT = Path("-")


@dataclass(frozen=True, slots=True)
class GivenRuns:
    runs: list[Trajectory]  # in the order that the files have them
    rejected: list[Rejection]


def read_given(
    paths: Sequence[Path], config: Config, progress: Progress, formats: Formats = ()
) -> GivenRuns:
    """Warns of each record that is rejected. It is an error if that leaves no run."""
    runs: dict[str, Trajectory] = {}
    rejected = []
    for record in _records(paths, config, progress, formats):
        if isinstance(record, Rejection):
            rejected.append(record)
        else:
            runs[record.id] = record
    progress.warn_of_rejections(rejected)
    if paths and not runs:
        cause = f" {rejected[0]}" if rejected else ""
        raise DataError(f"No run could be read from {', '.join(map(str, paths))}.{cause}")
    return GivenRuns(list(runs.values()), rejected)


def _records(
    paths: Sequence[Path], config: Config, progress: Progress, formats: Formats
) -> Iterator[Trajectory | Rejection]:
    files: dict[str, tuple[LogFile, LogSource]] = {}
    for path in dict.fromkeys(paths):
        if path == STANDARD_INPUT:
            yield from _standard_input()
        else:
            source = _source_of(path, config)
            files |= {file.name: (file, source) for file in log_files(source, Path.cwd(), formats)}
    for file, source in progress.track(files.values(), "Reading logs", len(files)):
        yield from read_log(file, source, formats)


def _source_of(path: Path, config: Config) -> LogSource:
    """A path that lies in a configured source is read with that source's settings."""
    inside = (s for s in config.log_sources if path.resolve().is_relative_to(s.path.resolve()))
    return (next(inside, None) or LogSource(path=path)).model_copy(update={"path": path})


def _standard_input() -> Iterator[Trajectory | Rejection]:
    """By way of a file, since archives and Parquet are read from their end."""
    with TemporaryDirectory(prefix="rl-reward-") as folder:
        source = LogSource(path=Path(folder, "stdin"))
        with source.path.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        (file,) = log_files(source, Path(folder))
        yield from read_log(file, source)
