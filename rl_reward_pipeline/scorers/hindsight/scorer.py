"""Step credit as a signed sum of signals from a step's run, other attempts and other tasks.

Showing stored scores needs only this class's version, so what loads NumPy is imported on use.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings
from rl_reward_pipeline.scorers.hindsight.signals import PRIOR
from rl_reward_pipeline.scorers.hindsight.tool_record import ToolRecord, usage

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.hindsight.words import Floats

_TRAINING_STEPS = 6000  # enough for a few dozen bounded factors
_TRAINING_ATTEMPTS = 10


@dataclass(frozen=True, slots=True)
class FoldModel:
    """What scores one fold's tasks, learned from the other folds."""

    weights: dict[str, float] = field(default_factory=dict)  # the prior holds for the rest
    record: ToolRecord = field(default_factory=ToolRecord)


def fold_models(model: ScorerModel) -> list[FoldModel]:
    folds = msgspec.json.decode(model.data, type=list[FoldModel]) if model.data else []
    return [FoldModel(PRIOR | fold.weights, fold.record) for fold in folds or [FoldModel()] * FOLDS]


class HindsightScorer(Scorer):
    name = "hindsight"
    version = 2
    settings_class = HindsightSettings
    settings: HindsightSettings

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        from rl_reward_pipeline.scorers.hindsight.findings import findings_of
        from rl_reward_pipeline.scorers.hindsight.weighing import UNREACHED, step_scores

        folds = fold_models(model)
        scores = {run.id: [UNREACHED] * len(run.steps) for task in tasks for run in task}
        for task in tasks:
            fold = folds[_fold(task)]
            for attempt, findings in findings_of(task, fold.record, self.settings.ignore):
                scores[attempt.run.id] = step_scores(attempt, findings, fold.weights)
        return scores

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        from rl_reward_pipeline.scorers.hindsight.fit import contrast

        sample = [(_fold(task), task) for task in _training_sample(tasks, self.settings.min_tasks)]
        usages = [
            (fold, usage(facts_of(run), run.succeeded))
            for fold, task in sample
            for run in task
            if run.succeeded is not None
        ]
        found = (
            (fold, contrast(task, ToolRecord(), self.settings.ignore)) for fold, task in sample
        )
        contrasts = [(fold, difference) for fold, difference in found if difference is not None]
        folds = []
        for held_out in range(FOLDS):
            others = [difference for fold, difference in contrasts if fold != held_out]
            record = ToolRecord.of(used for fold, used in usages if fold != held_out)
            folds.append(FoldModel(self._weights(others), record))
        figures = {"runs": float(len(usages)), "contrasts": float(len(contrasts))}
        summary = self._summary(folds, len(contrasts))
        return ScorerModel(msgspec.json.encode(folds, order="deterministic"), summary, figures)

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        from rl_reward_pipeline.scorers.hindsight.fit import contrast, loss

        folds = fold_models(model)
        losses = []
        for task in _training_sample(tasks, self.settings.min_tasks):
            fold = folds[_fold(task)]
            if (difference := contrast(task, fold.record, self.settings.ignore)) is not None:
                losses.append(loss(difference, fold.weights))
        return losses

    def _weights(self, contrasts: Sequence["Floats"]) -> dict[str, float]:
        from rl_reward_pipeline.scorers.hindsight.fit import fit_weights, prior_suffices

        if len(contrasts) < self.settings.min_tasks:
            return {}
        if prior_suffices(contrasts):
            return PRIOR
        return fit_weights(contrasts, self.settings.prior_strength)

    def _summary(self, folds: Sequence[FoldModel], contrasts: int) -> str:
        tasks = f"{counted(contrasts, 'task')} with both a success and a failure"
        if adapted := sum(fold.weights not in ({}, PRIOR) for fold in folds):
            summary = f"weights adapted in {adapted} of {FOLDS} folds, from {tasks}"
        elif any(fold.weights for fold in folds):
            summary = f"the weights are the prior, which orders nearly all of {tasks} rightly"
        else:
            summary = (
                f"too little history, so the weights are the prior: {tasks}, "
                f"where a fit needs {self.settings.min_tasks} outside each fold"
            )
        tools = len({key for fold in folds for key in fold.record.tools})
        return f"{summary}; outcomes recorded for {counted(tools, 'tool')}" if tools else summary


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
