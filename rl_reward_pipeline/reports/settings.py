"""The `[report]` section."""

from pydantic import Field

from rl_reward_pipeline.core.settings import Settings


class ReportSettings(Settings):
    max_runs: int = Field(
        2000,
        ge=1,
        le=50_000,
        description="How many runs can be opened. Past it, the most telling ones are chosen.",
    )
    max_characters: int = Field(
        4000,
        ge=200,
        description="How much of one message or result is kept; less in a very long run.",
    )
