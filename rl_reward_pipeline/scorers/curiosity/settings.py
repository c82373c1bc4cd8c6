"""The `[scorers.rnd]` and `[scorers.icm]` sections."""

from typing import Literal

from pydantic import Field

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.model_source import ModelSource


class CuriositySettings(Settings):
    """What `rnd` and `icm` share."""

    features: Literal["hashed", "embeddings"] = Field(
        default="hashed",
        description="How text becomes a state. Embeddings need the `models` extra.",
    )
    embedding_model: ModelSource = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="A Hugging Face name or a folder, for features = 'embeddings'.",
    )
    passes: int = Field(default=5, ge=1, le=1000, description="Passes over the history.")
    max_training_steps: int = Field(
        default=10_000, ge=100, description="The most steps that training reads."
    )


class RndSettings(CuriositySettings):
    pass


class IcmSettings(CuriositySettings):
    pass
