"""The `repositories` list and the `[survey]` section."""

from rl_reward_pipeline.config.base import Settings


class SurveySettings(Settings):
    pass
