"""The `[advantage]`, `[retry]`, `[exploration]` and `[agent_credit]` sections."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.scorers.settings import ScorerSettings
from rl_reward_pipeline.shaping.settings import ShapingSettings


class AdvantageSettings(Settings):
    method: Literal["graph", "grpo", "art", "rloo", "gae", "prime"] = Field(
        default="graph",
        description="grpo, art and rloo give each step its run's value; the others, its own.",
    )
    divide_by_std: bool = Field(
        default=True, description="For grpo and art: divide by the spread of the task's outcomes."
    )
    gamma: float = Field(
        default=1.0, ge=0, le=1, description="For gae and prime: the discount per step."
    )
    gae_lambda: float = Field(
        default=0.8, ge=0, le=1, description="For gae: 0 trusts the value estimate, 1 the return."
    )
    failed_call_cost: float = Field(
        default=0.05, ge=0, le=100, description="For gae: the cost of a tool call that failed."
    )
    malformed_call_cost: float = Field(
        default=0.1, ge=0, le=100, description="For gae: the cost of arguments that are not JSON."
    )
    poor_step_cost: float = Field(
        default=0.1, ge=0, le=100, description="For gae: a step costs this times (1 - reward)."
    )

    @model_validator(mode="before")
    @classmethod
    def _other_keys_imply_grpo(cls, given: object) -> object:
        """`graph` reads none of them, and `grpo` was the default when they were introduced."""
        return {"method": "grpo"} | given if given and isinstance(given, dict) else given

    @property
    def reads_rewards(self) -> bool:
        return self.method in ("gae", "prime")

    @property
    def variant(self) -> str:
        """The formula in words, since trainers disagree on what an advantage is."""
        if self.method == "graph":
            return "graph: grpo plus the step against others from its state; progress if all failed"
        if self.method == "gae":
            return f"gae: over steps, gamma {self.gamma:g}, lambda {self.gae_lambda:g}, unwhitened"
        if self.method == "prime":
            return (
                f"prime: RLOO of step rewards and outcome, gamma {self.gamma:g}, whitened by task"
            )
        if self.method == "rloo":
            return "rloo: outcome - mean of the other attempts"
        if not self.divide_by_std:
            return f"{self.method}: outcome - group mean"
        spread = "sample" if self.method == "grpo" else "population"
        return f"{self.method}: (outcome - group mean) / ({spread} std + 1e-6)"


class ExplorationSettings(Settings):
    max_share: float = Field(
        default=0.2,
        ge=0,
        le=0.2,
        description="The bonus of a wholly new task, as a share of its mean step reward.",
    )


class AgentCreditSettings(Settings):
    individual: float = Field(0.60, ge=0, description="Split by the rewards of each one's steps.")
    agent: float = Field(0.25, ge=0, description="Split evenly among those who took part.")
    turn: float = Field(0.15, ge=0, description="Split by the mean rewards of each one's turns.")

    @model_validator(mode="after")
    def _has_some_weight(self) -> Self:
        if self.individual + self.agent + self.turn == 0:
            raise ValueError("at least one of individual, agent and turn must be above 0")
        return self


class RetrySettings(Settings):
    """Where a step's reward turns into advice, if the evidence has not settled it."""

    skip_above: float = Field(default=0.8, ge=0, le=1, description="Advise `skip` above this.")
    retry_below: float = Field(default=0.3, ge=0, le=1, description="Advise `retry` below this.")

    @model_validator(mode="after")
    def _check_order(self) -> "RetrySettings":
        if self.retry_below > self.skip_above:
            raise ValueError("retry_below must not be greater than skip_above")
        return self


class ModelSettings(Settings):
    """The sections that decide a step row."""

    scorers: ScorerSettings = Field(default_factory=ScorerSettings)
    shaping: ShapingSettings = Field(default_factory=ShapingSettings)
    advantage: AdvantageSettings = Field(default_factory=AdvantageSettings)
    retry: RetrySettings = Field(default_factory=RetrySettings)
