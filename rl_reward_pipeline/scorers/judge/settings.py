"""The `[scorers.judge]` section."""

import os
from typing import Literal

from pydantic import Field

from rl_reward_pipeline.llm.settings import LanguageModelSettings

MODEL_VARIABLE = "RL_REWARD_JUDGE_MODEL"


class JudgeSettings(LanguageModelSettings):
    model: str | None = Field(default_factory=lambda: os.environ.get(MODEL_VARIABLE) or None)
    mode: Literal["steps", "rank"] = "steps"
    steps_per_call: int = Field(default=10, ge=1, le=100)
    attempts_per_call: int = Field(default=8, ge=2, le=32)
