"""The `[scorers]` section: which scorers run, and a section of its own for each."""

from typing import Annotated, Any, Self, cast

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    create_model,
    model_validator,
)

from rl_reward_pipeline.core.plugins import failed_plugins
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.scorers.base import Scorer
from rl_reward_pipeline.scorers.registry import ENTRY_POINTS, ScorerCatalog


def _catalog(info: ValidationInfo) -> ScorerCatalog:
    return (info.context or {}).get("scorers") or ScorerCatalog()


def _known(name: str, info: ValidationInfo) -> str:
    return _catalog(info).checked(name)


def _loaded(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    broken = failed_plugins(ENTRY_POINTS)  # they have been named, and stop no other scorer
    return tuple(_known(name, info) for name in names if name not in broken)


class ScorerSettings(Settings):
    model_config = ConfigDict(extra="allow")

    default: Annotated[str, AfterValidator(_known)] = Field(
        "hindsight", description="The scorer that gives `reward`."
    )
    enabled: Annotated[tuple[str, ...], AfterValidator(_loaded)] = Field(
        ("hindsight", "process"), description="The scorers that fill `scores`, besides `default`."
    )
    training_steps: int = Field(
        100_000, gt=0, description="Training reads whole tasks until it has this many steps."
    )

    @model_validator(mode="after")
    def _check_each_scorers_section(self, info: ValidationInfo) -> Self:
        catalog, sections = _catalog(info), self.model_extra or {}
        for name in sections.keys() & failed_plugins(ENTRY_POINTS):
            del sections[name]
        if sections:
            known = [name for name in sections if name in catalog]
            fields: dict[str, Any] = {name: (catalog[name].settings_class, ...) for name in known}
            together = create_model("Sections", __base__=Settings, **fields)
            sections.update(together.model_validate(sections, context=info.context))
        return self

    def of(self, scorer: type[Scorer]) -> Settings:
        given = (self.model_extra or {}).get(scorer.name)
        return cast(Settings, given or scorer.settings_class())
