"""The `[scorers.hindsight]` and `[scorers.process]` sections."""

from rl_reward_pipeline.config.base import Settings


class HindsightSettings(Settings):
    pass


class ProcessSettings(Settings):
    pass
