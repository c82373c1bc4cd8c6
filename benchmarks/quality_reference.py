"""A scorer from outside the project, to show beside ours."""

import runpy
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import DataSet
from benchmarks.quality_measures import Rater
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.trajectory import Task

FILE_NAME = "reference_scorer.py"


def reference_beside(data: Path) -> Path | None:
    places = (data / FILE_NAME, data.resolve().parent / FILE_NAME)
    return next((path for path in places if path.is_file()), None)


def reference_rater(path: Path, data: DataSet) -> Rater:
    """The file's `score` takes native records and gives a number by run id and step index."""
    score = runpy.run_path(str(path)).get("score") if path.is_file() else None
    if score is None:
        raise UsageError(f"{path} is not a Python file with a function `score`.")
    records = {record["id"]: record for record in data.records}

    def rate(tasks: Sequence[Task]) -> StepValues:
        runs = [run for task in tasks for run in task]
        # It needs a number, and with every outcome at 0 it learns none.
        found = score([records[run.id] | {"outcome": run.outcome or 0.0} for run in runs])
        return {run.id: [found.get((run.id, at)) for at in range(len(run.steps))] for run in runs}

    return lambda history: rate
