"""A scorer's coverage, calibration and drift."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.core.metrics import StepValues, run_score
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.results import Calibration, CalibrationBin, Coverage, Drift
from rl_reward_pipeline.evaluation.separation import judged_runs
from rl_reward_pipeline.scorers.base import Scores

_BINS = 10


def scaled_values(scores: Scores) -> StepValues:
    return {run_id: [score.scaled for score in steps] for run_id, steps in scores.items()}


def gap_reasons(task: Task, scores: Scores) -> list[str]:
    """Why each step that was reached and has no score has none."""
    return [
        score.reason
        for run in task
        for step, score in zip(run.steps, scores[run.id], strict=True)
        if score.scaled is None and step.status != "not_reached"
    ]


def coverage(tasks: Sequence[Task], values: StepValues, reasons: Iterable[str] = ()) -> Coverage:
    """`reasons` are those of the gaps."""
    reached = [
        value
        for task in tasks
        for run in task
        for step, value in zip(run.steps, values[run.id], strict=True)
        if step.status != "not_reached"
    ]
    commonest = Counter(reasons).most_common(1)
    return Coverage(
        1 - reached.count(None) / len(reached) if reached else None,
        commonest[0][0] if commonest else "",
    )


def calibration(tasks: Sequence[Task], blind: StepValues) -> Calibration | None:
    members = defaultdict(list)
    for run in (run for task in tasks for run in judged_runs(task)):
        if (score := run_score(blind[run.id])) is not None:
            members[min(int(score * _BINS), _BINS - 1)].append((score, float(run.succeeded or 0)))
    bins = tuple(
        CalibrationBin(fmean(s for s, _ in runs), fmean(won for _, won in runs), len(runs))
        for _, runs in sorted(members.items())
    )
    if not bins:
        return None
    gaps = [abs(one.mean_reward - one.success_rate) for one in bins]
    return Calibration(fmean(gaps, [one.runs for one in bins]), bins)


def drift(previous: StepValues, present: StepValues) -> Drift | None:
    """None if no step has a score under both models."""
    pairs = [
        pair
        for run_id, values in present.items()
        for pair in zip(previous[run_id], values, strict=True)
        if None not in pair
    ]
    if not pairs:
        return None
    before, after = np.array(pairs, dtype=float).T
    varied = np.ptp(before) > 0 and np.ptp(after) > 0
    return Drift(
        float(np.abs(after - before).mean()),
        float(np.corrcoef(_ranks(before), _ranks(after))[0, 1]) if varied else None,
    )


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ties share their mean rank. Importing scipy.stats for this would cost a second."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[level]
