"""The `[exports]` section."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rl_reward_pipeline.config.base import ProjectPath, Settings

FormatName = Literal[
    "jsonl", "parquet", "csv", "trl-stepwise", "trl-preference", "trl-unpaired", "art", "verl-sft"
]
Split = Literal["train", "test"]


def plain_spelling(name: object) -> object:
    return name.strip().lower().replace("_", "-") if isinstance(name, str) else name


class ExportSettings(Settings):
    operational = frozenset({"formats", "directory"})

    formats: tuple[Annotated[FormatName, BeforeValidator(plain_spelling)], ...] = Field(
        (), description="What each run keeps up to date. Empty: only `rl-reward export` writes."
    )
    directory: ProjectPath = Field(
        Path("exports"), validate_default=True, description="Where the files go."
    )
    test_share: float = Field(0.1, ge=0, le=1, description="The share of task families held out.")
    good_at: float = Field(0.5, ge=0, le=1, description="A reward of at least this is `true`.")
    min_margin: float = Field(
        0.25, gt=0, description="How far apart the final outcomes of a preference pair must be."
    )
    min_step_reward: float = Field(
        0.0, ge=0, le=1, description="A run with a step below this is not used for fine-tuning."
    )
    max_characters: int = Field(
        60_000, gt=0, description="Steps past this much of a run's text get no label."
    )
    max_result_characters: int = Field(
        2_000, ge=20, description="In the stepwise set, a longer result loses its middle."
    )
