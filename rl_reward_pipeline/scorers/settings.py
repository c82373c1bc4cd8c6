"""The `[scorers]` section: which scorers run, and how they are trained."""

from typing import Annotated, Literal, cast

from pydantic import BeforeValidator, Field

from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.scorers.at_grpo import AtGrpoSettings
from rl_reward_pipeline.scorers.counts import CountsSettings
from rl_reward_pipeline.scorers.curiosity.settings import IcmSettings, RndSettings
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings
from rl_reward_pipeline.scorers.process import ProcessSettings

ScorerName = Annotated[
    Literal["hindsight", "process", "judge", "implicit_prm", "at_grpo", "rnd", "icm"],
    BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name),
]


class ScorerSettings(Settings):
    default: ScorerName = Field("hindsight", description="The scorer that gives `reward`.")
    enabled: tuple[ScorerName, ...] = Field(
        ("hindsight", "process"), description="The scorers that fill `scores`, besides `default`."
    )
    training_steps: int = Field(
        100_000, gt=0, description="Training reads whole tasks until it has this many steps."
    )

    hindsight: HindsightSettings = Field(default_factory=HindsightSettings)
    process: ProcessSettings = Field(default_factory=ProcessSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)
    implicit_prm: ImplicitPrmSettings = Field(default_factory=ImplicitPrmSettings)
    at_grpo: AtGrpoSettings = Field(default_factory=AtGrpoSettings)
    rnd: RndSettings = Field(default_factory=RndSettings)
    icm: IcmSettings = Field(default_factory=IcmSettings)
    counts: CountsSettings = Field(default_factory=CountsSettings)

    def of(self, name: str) -> Settings:
        return cast(Settings, getattr(self, name))
