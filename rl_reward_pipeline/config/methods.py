"""The sections of `at_grpo`, `rnd`, `icm` and `[advantage]`."""

from rl_reward_pipeline.config.base import Settings


class AtGrpoSettings(Settings):
    pass


class RndSettings(Settings):
    pass


class IcmSettings(Settings):
    pass


class AdvantageSettings(Settings):
    pass


class CountsSettings(Settings):
    pass


class ExplorationSettings(Settings):
    pass
