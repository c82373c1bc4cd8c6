"""The `[shaping]` section."""

from rl_reward_pipeline.config.base import Settings


class ShapingSettings(Settings):
    pass
