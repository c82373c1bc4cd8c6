"""The `[scorers.implicit_prm]` section."""

from typing import Self

from pydantic import Field, model_validator

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.model_source import ModelSource


class ImplicitPrmSettings(Settings):
    operational = frozenset({"batch_tokens", "checkpoint_seconds", "state_cache_mb"})

    model: ModelSource = Field(
        default="HuggingFaceTB/SmolLM2-360M-Instruct",
        description="A causal language model: its name on Hugging Face, or a folder.",
    )
    window_tokens: int = Field(
        default=2048, ge=32, description="A longer run is read in overlapping windows of this size."
    )
    adapted_layers: int = Field(
        default=4, ge=1, description="How many of the top layers LoRA adapts."
    )
    lora_rank: int = Field(default=8, ge=1, le=256, description="The rank of each adapter.")
    beta: float = Field(
        default=0.05, gt=0, description="Turns a log-ratio into log-odds of success."
    )
    learning_rate: float = Field(default=1e-3, gt=0, le=1, description="For AdamW; constant.")
    epochs: int = Field(default=1, ge=1, description="Passes over the training runs.")
    runs_per_update: int = Field(default=4, ge=1, description="Runs in one step of the optimizer.")
    training_runs: int = Field(
        default=1000, ge=5, description="The most runs that one training reads."
    )
    min_success_rate: float = Field(
        default=0.2,
        ge=0,
        le=1,
        description="A task that succeeds less often is not trained on.",
    )
    max_success_rate: float = Field(
        default=0.8, ge=0, le=1, description="Nor is one whose attempts succeed more often."
    )
    batch_tokens: int = Field(default=4096, ge=1, description="Tokens in one forward pass.")
    checkpoint_seconds: float = Field(
        default=60, ge=0, description="Time between training checkpoints."
    )
    state_cache_mb: int = Field(
        default=512,
        ge=0,
        description="Room in the cache for the unadapted layers' output.",
    )

    @model_validator(mode="after")
    def _rates_are_ordered(self) -> Self:
        if self.min_success_rate > self.max_success_rate:
            raise ValueError("min_success_rate must not be above max_success_rate")
        return self
