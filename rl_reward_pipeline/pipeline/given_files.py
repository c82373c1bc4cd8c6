"""Reading the files that a command or a program is given, with no store."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.sources.reading import GivenRuns, Reading
from rl_reward_pipeline.sources.scan import Formats
from rl_reward_pipeline.sources.settings import LogSource

STANDARD_INPUT = Path("-")


def read_given(
    paths: Sequence[Path], config: Config, progress: Progress, formats: Formats = ()
) -> GivenRuns:
    """Gives an account of each path, and warns of rejections. It is an error if no run is left."""
    reading = Reading(progress, formats)
    for path in dict.fromkeys(paths):
        if path == STANDARD_INPUT:
            _add_standard_input(reading)
        else:
            reading.add(mask(str(path)), _source_of(path, config), Path.cwd())
    found = reading.finish()
    for account in found.accounts:
        account.tell(progress)
    progress.warn_of_rejections(found.rejected)
    if paths and not found.runs:
        cause = f" {found.rejected[0]}" if found.rejected else ""
        raise DataError(f"No run could be read from {', '.join(map(str, paths))}.{cause}")
    return found


def _source_of(path: Path, config: Config) -> LogSource:
    """A path that lies in a configured source is read with that source's settings."""
    inside = (s for s in config.log_sources if path.resolve().is_relative_to(s.path.resolve()))
    source = next(inside, None) or LogSource(path=path)
    unsaid = {} if "repeated_ids" in source.model_fields_set else {"repeated_ids": "keep"}
    return source.model_copy(update={"path": path, **unsaid})


def _add_standard_input(reading: Reading) -> None:
    """By way of a file, since archives and Parquet are read from their end."""
    with TemporaryDirectory(prefix="rl-reward-") as folder:
        source = LogSource(path=Path(folder, "stdin"), repeated_ids="keep")
        with source.path.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        reading.add("standard input", source, Path(folder))
