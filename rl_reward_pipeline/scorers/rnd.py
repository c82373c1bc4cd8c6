"""Random network distillation: a state is novel as far as the history left it unpredictable."""

from typing import TYPE_CHECKING

from rl_reward_pipeline.scorers.curiosity.scorer import CuriosityScorer

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.curiosity.networks import Curiosity


class RndScorer(CuriosityScorer):
    name = "rnd"
    version = 2

    def network(self, width: int) -> "Curiosity":
        from rl_reward_pipeline.scorers.curiosity.networks import Rnd

        return Rnd(width)

    def reason(self, value: float) -> str:
        return f"other tasks predict this state's features with a relative error of {value:.2f}"
