"""Intrinsic curiosity: a step is novel as far as the history fails to predict where it leads."""

from typing import TYPE_CHECKING

from rl_reward_pipeline.scorers.curiosity.scorer import CuriosityScorer

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.curiosity.networks import Curiosity


class IcmScorer(CuriosityScorer):
    name = "icm"
    version = 2

    def network(self, width: int) -> "Curiosity":
        from rl_reward_pipeline.scorers.curiosity.networks import Icm

        return Icm(width)

    def reason(self, value: float) -> str:
        return f"other tasks predict where this step led with a relative error of {value:.2f}"
