"""The `[store]` section."""

from pydantic import Field

from rl_reward_pipeline.core.settings import Settings


class StoreSettings(Settings):
    url: str | None = Field(
        None, repr=False, description="A SQLite or PostgreSQL URL; else .rl_reward/store.db."
    )
