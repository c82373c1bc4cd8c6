"""The `[scorers.implicit_prm]` section."""

from typing import Self

from pydantic import Field, model_validator

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.model_source import ModelSource


class ImplicitPrmSettings(Settings):
    operational = frozenset({"allow_bf16", "batch_tokens", "checkpoint_seconds", "state_cache_mb"})

    model: ModelSource = "HuggingFaceTB/SmolLM2-360M-Instruct"
    window_tokens: int = Field(default=2048, ge=32)  # a longer run is read in overlapping windows
    adapted_layers: int = Field(default=4, ge=1)  # counted from the top
    lora_rank: int = Field(default=8, ge=1, le=256)
    beta: float = Field(default=0.05, gt=0)  # turns a log-ratio into log-odds of success
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    epochs: int = Field(default=1, ge=1)
    runs_per_update: int = Field(default=4, ge=1)
    training_runs: int = Field(default=1000, ge=5)  # the most that one training reads
    min_success_rate: float = Field(default=0.2, ge=0, le=1)  # of a task that is trained on
    max_success_rate: float = Field(default=0.8, ge=0, le=1)
    batch_tokens: int = Field(default=4096, ge=1)
    checkpoint_seconds: float = Field(default=60, ge=0)
    state_cache_mb: int = Field(default=512, ge=0)  # for the unadapted layers' output
    allow_bf16: bool = False  # a log-ratio is a small difference, which its rounding can swamp

    @model_validator(mode="after")
    def _rates_are_ordered(self) -> Self:
        if self.min_success_rate > self.max_success_rate:
            raise ValueError("min_success_rate must not be above max_success_rate")
        return self
