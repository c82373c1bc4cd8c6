"""The `[exports]` section."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rl_reward_pipeline.core.settings import ProjectPath, Settings
from rl_reward_pipeline.sources.queue.settings import TableName

FormatName = Literal[
    "jsonl", "parquet", "csv", "trl-stepwise", "trl-preference", "trl-unpaired", "art", "verl-sft"
]
Split = Literal["train", "test"]
CallSyntax = Literal["hermes", "qwen3_coder"]  # verl's names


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
    call_syntax: CallSyntax = Field(
        "hermes", description="How `verl-sft` writes calls: as Qwen2.5 does, or as Qwen3-Coder."
    )


class WriteBackSettings(Settings):
    """Writing rewards into the queue's database."""

    enabled: bool = Field(default=False, description="Write step rewards on each run.")
    dry_run: bool = Field(
        default=False, description="Say what would be written, and write nothing."
    )
    table: TableName = Field(default="jr_step_rewards", description="Where step rewards go.")
    exploration_table: TableName | None = Field(
        default=None, description="Where exploration bonuses go, such as `jr_exploration_log`."
    )
    url: str | None = Field(
        default=None,
        repr=False,
        description="The same database as a role that may write. By default, the source's URL.",
    )
    password_env: str | None = Field(
        default=None, description="The environment variable that holds that role's password."
    )
