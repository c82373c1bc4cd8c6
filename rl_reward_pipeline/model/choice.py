"""The attempt likeliest to have succeeded. Its maths, and numpy, are loaded on first use."""

from collections.abc import Sequence
from typing import ClassVar

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.base import ScorerModel


class Chooser:
    name: ClassVar[str] = "choose"
    version: ClassVar[int] = 1
    moves_rows: ClassVar[bool] = False

    def train(self, tasks: Sequence[Task], labels: Labels | None) -> ScorerModel:
        from rl_reward_pipeline.model.choice_weights import fitted

        return fitted(tasks)

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        from rl_reward_pipeline.model.choice_weights import losses

        return losses(tasks, model)


def choose(attempts: Sequence[Trajectory], model: ScorerModel) -> int:
    """An index into `attempts`: the first of the best."""
    from rl_reward_pipeline.model.choice_weights import merits

    if not attempts:
        raise UsageError("There is nothing to choose from: give at least one attempt.")
    values = merits(attempts, model)
    return values.index(max(values))
