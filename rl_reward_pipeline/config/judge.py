"""The `[scorers.judge]` section."""

from rl_reward_pipeline.config.base import Settings


class JudgeSettings(Settings):
    pass
