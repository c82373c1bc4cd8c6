"""For ART: an `after_each` of `gather_trajectory_groups`."""

from collections.abc import Awaitable, Callable
from copy import copy
from itertools import takewhile
from typing import Any

from rl_reward_pipeline.training.adapters.rollouts import AdvantageModel, Judge, Rollout
from rl_reward_pipeline.training.adapters.versions import require

__all__ = ["after_each"]


def after_each(
    reward_model: AdvantageModel, *, success_at: float = 1.0
) -> Callable[[Any], Awaitable[Any]]:
    """Takes each trajectory's `reward` as its outcome, and gives a copy of the group with ours.

    As with RULER, the reward that it had is kept in `metrics["independent_reward"]`.
    """
    require("art")
    judge = Judge(reward_model, success_at)

    async def rescore(group: Any) -> Any:
        rollouts = [_rollout(trajectory) for trajectory in group.trajectories]
        rescored = copy(group)
        rescored.trajectories = []
        for trajectory, judged in zip(group.trajectories, judge.judge(rollouts), strict=True):
            metrics = {"independent_reward": trajectory.reward, **trajectory.metrics}
            changes = {"reward": judged.reward, "metrics": metrics | {"cheated": judged.cheated}}
            rescored.trajectories.append(trajectory.model_copy(update=changes))
        return rescored

    return rescore


def _rollout(trajectory: Any) -> Rollout:
    """The policy's first turn is the first choice. Without choices, every turn is taken for its."""
    messages, entries = trajectory.messages(), trajectory.messages_and_choices
    given = len(list(takewhile(lambda entry: isinstance(entry, dict), entries)))
    start = given if given < len(entries) else 0
    asides = [history.messages() for history in trajectory.additional_histories]
    return Rollout(messages[:start], messages[start:], trajectory.reward, asides=asides)
