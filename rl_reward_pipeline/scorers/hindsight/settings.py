"""The `[scorers.hindsight]` and `[scorers.process]` sections."""

from typing import Literal

from pydantic import Field

from rl_reward_pipeline.core.settings import Settings

SignalGroup = Literal[
    "results",
    "repetition",
    "progress",
    "other_attempts",
    "changes",
    "evidence",
    "outcome",
    # These hold no signal, and are accepted so that a file that names them still loads.
    "conversation",
    "history",
]


class HindsightSettings(Settings):
    ignore: tuple[SignalGroup, ...] = Field(
        default=(), description="Groups of signals to leave out of the reward."
    )
    min_tasks: int = Field(
        default=20,
        ge=5,
        description="Tasks with both a success and a failure needed before the weights adapt.",
    )
    prior_strength: float = Field(
        default=1.0,
        gt=0,
        description="How firmly the fit to outcomes is pulled back to the prior weights.",
    )
