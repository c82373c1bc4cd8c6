"""What a model learns from the history besides its scorers."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.model.choice import Chooser
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.scorers.base import ScorerModel


class LearnedPart(Protocol):
    """Trained, stored and saved as a scorer is. `ScorerModel()` is its prior."""

    name: ClassVar[str]
    version: ClassVar[int]  # raise it when a trained model of the old code can no longer be used
    moves_rows: ClassVar[bool]  # whether step rows depend on it

    def train(self, tasks: Sequence[Task], labels: Labels | None) -> ScorerModel: ...

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        """A loss for each task that has one, the same tasks under any model. Lower is better."""
        ...


PARTS: Mapping[str, LearnedPart] = {Chooser.name: Chooser(), LabelLearner.name: LabelLearner()}
