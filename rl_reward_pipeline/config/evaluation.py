"""The `[evaluation]` section."""

from rl_reward_pipeline.config.base import Settings


class EvaluationSettings(Settings):
    pass
