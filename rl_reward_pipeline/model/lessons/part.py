"""The lessons as a part of the model, trained, stored and saved as a scorer is."""

from collections.abc import Sequence
from typing import ClassVar

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.weights import shipped_weights
from rl_reward_pipeline.scorers.base import ScorerModel


class LabelLearner:
    name: ClassVar[str] = "labels"
    version: ClassVar[int] = 1
    moves_rows: ClassVar[bool] = True

    def train(self, tasks: Sequence[Task], labels: Labels | None) -> ScorerModel:
        if labels is None or not labels.run_ids:
            return ScorerModel(summary="no labels, so blame and reward are as shipped")
        from rl_reward_pipeline.model.lessons.teaching import teach  # it loads SciPy

        return teach(tasks, labels, shipped_weights())

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        """None: a fit has already met held-out labels, and the old model's may be withdrawn."""
        return []
