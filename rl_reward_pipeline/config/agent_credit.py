"""The `[agent_credit]` section."""

from typing import Self

from pydantic import Field, model_validator

from rl_reward_pipeline.config.base import Settings


class AgentCreditSettings(Settings):
    individual: float = Field(0.60, ge=0, description="Split by the rewards of each one's steps.")
    agent: float = Field(0.25, ge=0, description="Split evenly among those who took part.")
    turn: float = Field(0.15, ge=0, description="Split by the mean rewards of each one's turns.")

    @model_validator(mode="after")
    def _has_some_weight(self) -> Self:
        if self.individual + self.agent + self.turn == 0:
            raise ValueError("at least one of individual, agent and turn must be above 0")
        return self
