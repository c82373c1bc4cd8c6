"""The `[scorers.rnd]` and `[scorers.icm]` sections."""

from typing import Literal

from pydantic import Field

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.model_source import ModelSource


class CuriositySettings(Settings):
    """What `rnd` and `icm` share."""

    features: Literal["hashed", "embeddings"] = "hashed"  # how text becomes a state
    embedding_model: ModelSource = "sentence-transformers/all-MiniLM-L6-v2"
    passes: int = Field(default=5, ge=1, le=1000)
    max_training_steps: int = Field(default=10_000, ge=100)
