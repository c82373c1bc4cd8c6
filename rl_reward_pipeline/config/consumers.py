"""The `[retry]` and `[write_back]` sections."""

from rl_reward_pipeline.config.base import Settings


class RetrySettings(Settings):
    pass


class WriteBackSettings(Settings):
    pass
