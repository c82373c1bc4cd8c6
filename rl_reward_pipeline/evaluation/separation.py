"""Without step labels: does a run's mean reward, given blind, tell success from failure?"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress

from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.metrics import (
    Comparison,
    Estimate,
    StepValues,
    auroc,
    mean_over_tasks,
    run_score,
)
from rl_reward_pipeline.core.trajectory import Task, Trajectory


def judged_runs(task: Task) -> list[Trajectory]:
    """The attempts whose steps could explain their outcome."""
    return [run for run in task if run.steps and run.succeeded is not None and run.agent_at_fault]


def is_mixed(task: Task) -> bool:
    return len({run.succeeded for run in judged_runs(task)}) == 2


def within_tasks(
    tasks: Sequence[Task], values: StepValues, baseline: StepValues | None = None
) -> Estimate | None:
    """The mean AUROC of each task's attempts, or the gain over `baseline`. A task counts once."""
    figures = {}
    for task in tasks:
        if rows := list(_scored(task, values, baseline)):
            runs, ours, theirs = zip(*rows, strict=True)
            won = [bool(run.succeeded) for run in runs]
            if len(set(won)) == 2:
                less = 0.0 if baseline is None else _pairs_won(theirs, won)
                figures[task[0].task_id] = [_pairs_won(ours, won) - less]
    return mean_over_tasks(figures)


def across_tasks(
    tasks: Sequence[Task], values: StepValues, baseline: StepValues | None = None
) -> Estimate | None:
    """For histories with one attempt a task. A hard task is not told from a poor attempt here.

    Runs are compared only within a fold, since each fold's model has its own offset, and within
    a factor of two in length, since long runs fail more whatever their steps are like.
    """
    ours, theirs = [], []
    for task in tasks:
        for run, score, other in _scored(task, values, baseline):
            stratum = (fold_of(run.family_id), len(run.steps).bit_length())
            ours.append(Comparison(run.family_id, stratum, bool(run.succeeded), score))
            theirs.append(Comparison(run.family_id, stratum, bool(run.succeeded), other))
    return auroc(ours, None if baseline is None else theirs)


def _scored(
    task: Task, values: StepValues, baseline: StepValues | None
) -> Iterator[tuple[Trajectory, float, float]]:
    """Runs with their score and the baseline's, where both have one."""
    for run in judged_runs(task):
        score = run_score(values[run.id])
        other = score if baseline is None else run_score(baseline[run.id])
        if score is not None and other is not None:
            yield run, round(score, 9), round(other, 9)  # rounding noise must not break a tie


def _pairs_won(scores: Sequence[float], won: Sequence[bool]) -> float:
    good = list(compress(scores, won))
    bad = sorted(score for score, passed in zip(scores, won, strict=True) if not passed)
    below = sum(bisect_left(bad, score) + bisect_right(bad, score) for score in good)
    return below / len(good) / (2 * len(bad))
