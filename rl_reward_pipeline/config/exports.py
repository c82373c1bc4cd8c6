"""The `[exports]` section."""

from rl_reward_pipeline.config.base import Settings


class ExportSettings(Settings):
    pass
