"""The sections of `at_grpo`, `counts`, `rnd` and `icm`, with `[advantage]` and `[exploration]`."""

from typing import Literal

from pydantic import Field

from rl_reward_pipeline.config.base import Settings
from rl_reward_pipeline.config.model_source import ModelSource


class AtGrpoSettings(Settings):
    alpha: float = Field(
        default=1.0, ge=0, le=100, description="The team reward's weight beside the local reward."
    )
    divide_by_std: bool = Field(
        default=True, description="Divide by the sample standard deviation of the group."
    )


class CountsSettings(Settings):
    task_weight: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="The share of novelty that comes from the task's kind, not the step's.",
    )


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


class AdvantageSettings(Settings):
    method: Literal["grpo", "art", "rloo", "gae", "prime"] = Field(
        default="grpo",
        description="grpo, art and rloo give each step its run's value; gae and prime, its own.",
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

    @property
    def variant(self) -> str:
        """The formula in words, since trainers disagree on what an advantage is."""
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
