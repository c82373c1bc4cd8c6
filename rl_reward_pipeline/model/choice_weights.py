"""The weights with which `choose` ranks attempts, learned from tasks with mixed outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.metrics import Floats
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.model.choice_signals import PRIOR, WORDING_BUCKETS, signals
from rl_reward_pipeline.scorers.base import ScorerModel

# How firmly each weight is held to the prior. A word's signal is about a tenth of another's.
_PULL = np.array([25.0] * (len(PRIOR) - WORDING_BUCKETS) + [0.4] * WORDING_BUCKETS)
_NEWTON_STEPS = 5
_MOST_STEPS = 20_000  # that a training reads; these few weights gain nothing from more
_MOST_ATTEMPTS = 32
_MOST_PAIRS = 24


@dataclass(frozen=True, slots=True)
class _Contrasts:
    """Of one task: the signals of a success less those of a failure, a row for each pair."""

    fold: int
    gaps: Floats
    say: float  # of each pair


def fitted(tasks: Sequence[Task]) -> ScorerModel:
    """One logistic model for each fold, from the other folds' tasks."""
    found = _contrasts(tasks)
    if not found:
        return ScorerModel(summary="the prior: no task has both a success and a failure")
    folds = [_fit([one for one in found if one.fold != fold]) for fold in range(FOLDS)]
    return ScorerModel(
        msgspec.json.encode(np.round(folds, 4).tolist()),
        f"fitted to {counted(len(found), 'task')} with a success and a failure",
    )


def losses(tasks: Sequence[Task], model: ScorerModel) -> list[float]:
    weights = _weights(model)
    margins = (one.gaps @ weights[one.fold] for one in _contrasts(tasks))
    return [float(np.logaddexp(0, -margin).mean()) for margin in margins]


def merits(attempts: Sequence[Trajectory], model: ScorerModel) -> list[float]:
    """Higher for an attempt that is likelier to have succeeded. One with no step comes last."""
    if len(attempts) < 2:
        return [0.0] * len(attempts)
    fold = fold_of(min(run.family_id for run in attempts))
    values = signals([run.without_outcome() for run in attempts]) @ _weights(model)[fold]
    acted = [bool(run.reached_steps) for run in attempts]
    return list(np.where(acted, values, values.min() - 1).round(9).tolist())


def _weights(model: ScorerModel) -> Floats:
    """A row for each fold."""
    if not model.data:
        return np.tile(PRIOR, (FOLDS, 1))
    weights = np.array(msgspec.json.decode(model.data, type=list[list[float]]))
    if weights.shape != (FOLDS, len(PRIOR)):
        raise DataError("The model for `choose` is of another release. Fit it again.")
    return weights


def _contrasts(tasks: Sequence[Task]) -> list[_Contrasts]:
    found, steps = [], 0
    for task in sorted(tasks, key=lambda task: digest(task[0].task_id)):
        runs = [run for run in task if run.succeeded is not None and run.agent_at_fault]
        runs = sorted(runs, key=lambda run: digest(run.id))[:_MOST_ATTEMPTS]
        passed = np.array([run.succeeded for run in runs], dtype=bool)
        if passed.all() or not passed.any():
            continue
        rows = signals([run.without_outcome() for run in runs])
        gaps = (rows[passed, None] - rows[~passed]).reshape(-1, len(PRIOR))
        gaps = np.random.default_rng(0).permutation(gaps)[:_MOST_PAIRS]
        # A task with five attempts counts once, and none more than twice.
        say = min(len(runs), 10) / 5 / len(gaps)
        found.append(_Contrasts(fold_of(task[0].family_id), gaps, say))
        steps += sum(len(run.steps) for run in runs)
        if steps >= _MOST_STEPS:
            break
    return found


def _fit(contrasts: Sequence[_Contrasts]) -> Floats:
    """Newton's method: scikit-learn can pull weights toward zero, but not toward a prior."""
    if not contrasts:
        return PRIOR
    gaps = np.vstack([one.gaps for one in contrasts])
    say = np.concatenate([np.full(len(one.gaps), one.say) for one in contrasts])
    weights = np.zeros_like(PRIOR)  # the loss curves most here, so no step overshoots
    for _ in range(_NEWTON_STEPS):
        wrong = np.exp(-np.logaddexp(0, gaps @ weights))
        slope = gaps.T @ (say * wrong) - _PULL * (weights - PRIOR)
        curvature = (gaps.T * (say * wrong * (1 - wrong))) @ gaps + np.diag(_PULL)
        weights = weights + np.linalg.solve(curvature, slope)
    return weights
