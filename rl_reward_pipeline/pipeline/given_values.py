"""What a program hands the Python API, as runs and labels."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.given_files import read_given
from rl_reward_pipeline.pipeline.given_labels import labels_on
from rl_reward_pipeline.sources.labels import label_rows_of, read_label_rows
from rl_reward_pipeline.sources.logs import read_dicts
from rl_reward_pipeline.sources.scan import Formats

PathName = str | os.PathLike[str]
Runs = PathName | Iterable[Trajectory | Mapping[str, Any]] | Iterable[PathName]
GivenLabels = PathName | Iterable[Mapping[str, Any]]

_NO_TASK = "(no task)"


def as_runs(given: Runs, config: Config, formats: Formats = ()) -> list[Trajectory]:
    """The runs of a path, or of a list of paths; else exactly one run for each item."""
    if isinstance(given, str | os.PathLike):
        given = [Path(given)]
    if isinstance(given, Mapping | Trajectory) or not isinstance(given, Iterable):
        raise UsageError(f"Give a path or a list of runs, not one {type(given).__name__}.")
    if hasattr(given, "columns"):
        raise UsageError('Give a data frame\'s rows as dicts, with `to_dict("records")`.')
    items: list[Any] = list(given)
    if items and all(map(_is_path, items)):
        return read_given([Path(item) for item in items], config, Progress(), formats).runs
    return _kept_apart(_one_run(item, index, formats) for index, item in enumerate(items))


def _is_path(item: object) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.exists(item))


def _one_run(item: object, index: int, formats: Formats) -> Trajectory:
    if isinstance(item, Trajectory):
        return item
    found = list(read_dicts([item], formats))
    cause = next((one.cause for one in found if isinstance(one, Rejection)), None)
    if cause is None and len(found) == 1 and isinstance(found[0], Trajectory):
        return found[0]
    known_as = item.get("id") if isinstance(item, Mapping) else None
    name = f"runs[{index}]" + (
        "" if known_as is None else f" (id {shorten(mask(str(known_as)), 80)})"
    )
    raise DataError(f"The record {name} cannot be read: {cause or f'it holds {len(found)} runs'}.")


def _kept_apart(given: Iterable[Trajectory]) -> list[Trajectory]:
    """A second run with the id `a` becomes `a~2`, since two equal rollouts are still two."""
    runs = list(given)
    taken, copies = {run.id for run in runs}, dict[str, int]()
    for index, run in enumerate(runs):
        copies[run.id] = copies.get(run.id, 0) + 1
        if copies[run.id] > 1:
            while (run_id := f"{run.id}~{copies[run.id]}") in taken:
                copies[run.id] += 1
            runs[index] = replace(run, id=run_id, task_id=run.task_id if run.names_task else run_id)
    return runs


def nan_as_missing(given: Runs) -> Runs:
    """Trainers mark a rollout that they could not grade with NaN, which a log may not hold."""
    if not isinstance(given, list | tuple):
        return given
    items: list[Any] = [{**item, "outcome": None} if _is_ungraded(item) else item for item in given]
    return items


def _is_ungraded(item: object) -> bool:
    outcome = item.get("outcome") if isinstance(item, Mapping) else None
    return isinstance(outcome, Real) and math.isnan(outcome)


def ungrouped_together(runs: Iterable[Trajectory]) -> list[Trajectory]:
    """A trainer hands over one group of rollouts, and need not name their task."""
    return [run if run.names_task else replace(run, task_id=_NO_TASK) for run in runs]


def as_labels(given: GivenLabels | None, runs: Sequence[Trajectory]) -> Labels | None:
    """Warns of each label that cannot be used."""
    if given is None:
        return None
    if isinstance(given, str | os.PathLike):
        rows = read_label_rows(Path(given))
    else:
        rows = label_rows_of(given)
    return labels_on(runs, rows, Progress())
