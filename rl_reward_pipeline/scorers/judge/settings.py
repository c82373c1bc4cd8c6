"""The `[scorers.judge]` section."""

import os
from typing import Literal

from pydantic import Field

from rl_reward_pipeline.llm.settings import ModelSettings

MODEL_VARIABLE = "RL_REWARD_JUDGE_MODEL"


class JudgeSettings(ModelSettings):
    model: str | None = Field(
        default_factory=lambda: os.environ.get(MODEL_VARIABLE) or None,
        description=f"The model's name on that server. Else ${MODEL_VARIABLE}.",
    )
    mode: Literal["steps", "rank"] = Field(
        default="steps",
        description="Grade each step, or rank the attempts at a task.",
    )
    steps_per_call: int = Field(default=10, ge=1, le=100, description="Steps graded in one call.")
    attempts_per_call: int = Field(
        default=8, ge=2, le=32, description="Attempts ranked in one call."
    )
