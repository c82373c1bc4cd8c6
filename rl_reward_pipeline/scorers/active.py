"""Which scorers take part, and which of them fill `reward` and `novelty`."""

from collections.abc import Iterable
from dataclasses import dataclass

from rl_reward_pipeline.scorers.registry import FALLBACK_NOVELTY, ScorerCatalog
from rl_reward_pipeline.scorers.settings import ScorerSettings


@dataclass(frozen=True, slots=True)
class ActiveScorers:
    shown: tuple[str, ...]  # the keys of a step row's `scores`
    reward: str
    novelty: str

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.shown, self.novelty)))

    def adding(self, names: Iterable[str]) -> "ActiveScorers":
        return ActiveScorers(tuple(sorted({*self.shown, *names})), self.reward, self.novelty)


def active_scorers(
    settings: ScorerSettings, catalog: ScorerCatalog, chosen: str | None = None
) -> ActiveScorers:
    """The configured scorers, with `chosen` first in line for whichever thing it measures."""
    first = [catalog.checked(chosen)] if chosen else []
    in_line = [*first, settings.default, *settings.enabled]

    def filling(measure: str, fallback: str) -> str:
        return next((name for name in in_line if catalog[name].measures == measure), fallback)

    reward = filling("quality", "hindsight")
    shown = {*in_line, reward} - {FALLBACK_NOVELTY}
    return ActiveScorers(tuple(sorted(shown)), reward, filling("novelty", FALLBACK_NOVELTY))
