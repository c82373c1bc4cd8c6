"""The `[report]` section."""

from rl_reward_pipeline.config.base import Settings


class ReportSettings(Settings):
    pass
