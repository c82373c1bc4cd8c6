"""The `[scorers.implicit_prm]` section."""

from rl_reward_pipeline.config.base import Settings


class ImplicitPrmSettings(Settings):
    pass
