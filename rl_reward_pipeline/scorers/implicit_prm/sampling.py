"""Which runs to train on. No fold's share of the choice depends on another fold's outcomes."""

from collections.abc import Sequence
from statistics import fmean

from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings

_ATTEMPTS_PER_TASK = 8


def passes_accuracy_filter(outcomes: Sequence[float], lower: float, upper: float) -> bool:
    """PRIME's filter: a task that nearly always passes or fails teaches only its difficulty."""
    return lower <= fmean(outcomes) <= upper


def _labelled_attempts(task: Task) -> list[Trajectory]:
    """A bounded sample of the attempts that have steps, and an outcome that the agent earned."""
    usable = (run for run in task if run.succeeded is not None and run.agent_at_fault and run.steps)
    return sorted(usable, key=lambda run: digest("attempt", run.id))[:_ATTEMPTS_PER_TASK]


def training_runs(tasks: Sequence[Task], settings: ImplicitPrmSettings) -> list[list[Trajectory]]:
    """By the fold that they belong to, with a task's attempts side by side."""
    folds: list[list[Trajectory]] = [[] for _ in range(FOLDS)]
    for task in sorted(tasks, key=lambda task: digest("task", task[0].task_id)):
        attempts = _labelled_attempts(task)
        outcomes = [bool(run.succeeded) for run in attempts]
        if len(attempts) < 2 or passes_accuracy_filter(
            outcomes, settings.min_success_rate, settings.max_success_rate
        ):
            for run in attempts:
                folds[fold_of(run.family_id)].append(run)
    return [runs[: settings.training_runs // FOLDS] for runs in folds]


def trainable_folds(runs_by_fold: Sequence[Sequence[Trajectory]]) -> list[int]:
    """The folds for which the other folds hold both a success and a failure."""
    seen = [{run.succeeded for run in runs} for runs in runs_by_fold]
    return [fold for fold in range(FOLDS) if len(set().union(*seen[:fold], *seen[fold + 1 :])) == 2]
