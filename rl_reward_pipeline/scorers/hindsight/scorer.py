"""Step credit as a signed sum of signals from a step's run and its task's other attempts.

Showing stored scores needs only this class's version, so what loads NumPy is imported on use.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings
from rl_reward_pipeline.scorers.hindsight.signals import PRIOR

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.hindsight.words import Floats

_TRAINING_STEPS = 6000  # enough for a few dozen bounded factors
_TRAINING_ATTEMPTS = 10


Weights = dict[str, float]


class _FoldModel(msgspec.Struct):
    """What scores one fold's tasks, learned from the other folds."""

    weights: Weights = {}  # the prior holds for the rest


def fold_weights(model: ScorerModel) -> list[Weights]:
    folds = msgspec.json.decode(model.data, type=list[_FoldModel]) if model.data else []
    return [PRIOR | fold.weights for fold in folds] or [PRIOR] * FOLDS


class HindsightScorer(Scorer):
    name = "hindsight"
    version = 2
    settings_class = HindsightSettings
    settings: HindsightSettings

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        from rl_reward_pipeline.scorers.hindsight.attempts import attempts_at
        from rl_reward_pipeline.scorers.hindsight.findings import findings_of
        from rl_reward_pipeline.scorers.hindsight.weighing import UNREACHED, step_scores

        folds = fold_weights(model)
        scores = {run.id: [UNREACHED] * len(run.steps) for task in tasks for run in task}
        for task, attempts in zip(tasks, attempts_at(tasks), strict=True):
            weights = folds[_fold(task)]
            for attempt, findings in findings_of(attempts, self.settings.ignore):
                scores[attempt.run.id] = step_scores(attempt, findings, weights)
        return scores

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        from rl_reward_pipeline.scorers.hindsight.fit import contrasts_of

        sample = list(_training_sample(tasks, self.settings.min_tasks))
        found = contrasts_of(sample, self.settings.ignore)
        contrasts = [(_fold(task), difference) for task, difference in found]
        folds = [
            self._weights([difference for fold, difference in contrasts if fold != held_out])
            for held_out in range(FOLDS)
        ]
        runs = sum(run.succeeded is not None for task in sample for run in task)
        return ScorerModel(
            msgspec.json.encode(list(map(_FoldModel, folds)), order="deterministic"),
            self._summary(folds, len(contrasts)),
            {"runs": float(runs), "contrasts": float(len(contrasts))},
        )

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        from rl_reward_pipeline.scorers.hindsight.fit import contrasts_of, loss

        folds = fold_weights(model)
        found = contrasts_of(_training_sample(tasks, self.settings.min_tasks), self.settings.ignore)
        return [loss(difference, folds[_fold(task)]) for task, difference in found]

    def _weights(self, contrasts: Sequence["Floats"]) -> Weights:
        from rl_reward_pipeline.scorers.hindsight.fit import fit_weights, prior_suffices

        if len(contrasts) < self.settings.min_tasks:
            return {}
        if prior_suffices(contrasts):
            return PRIOR
        return fit_weights(contrasts, self.settings.prior_strength)

    def _summary(self, folds: Sequence[Weights], contrasts: int) -> str:
        tasks = f"{counted(contrasts, 'task')} with both a success and a failure"
        if adapted := sum(weights not in ({}, PRIOR) for weights in folds):
            return f"weights adapted in {adapted} of {FOLDS} folds, from {tasks}"
        if any(folds):
            return f"the weights are the prior, which orders nearly all of {tasks} rightly"
        return (
            f"too little history, so the weights are the prior: {tasks}, "
            f"where a fit needs {self.settings.min_tasks} outside each fold"
        )


def _fold(task: Task) -> int:
    return fold_of(task[0].family_id)


def _training_sample(tasks: Sequence[Task], min_tasks: int) -> Iterator[Task]:
    """Chosen without a look at outcomes, so that a fold's own cannot shape its model."""
    steps = 0
    for count, task in enumerate(sorted(tasks, key=lambda task: digest(task[0].task_id))):
        if steps >= _TRAINING_STEPS and count >= 4 * min_tasks:
            return
        kept = sorted(task, key=lambda run: digest(run.id))[:_TRAINING_ATTEMPTS]
        steps += sum(len(run.steps) for run in kept)
        yield tuple(kept)
