"""What every scorer offers, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from rl_reward_pipeline.core.cache import Cache, MemoryCache
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import StepScore, Task

Scores = dict[str, list[StepScore]]
"""By trajectory id: one score for each of its steps."""


@dataclass(frozen=True, slots=True)
class ScorerModel:
    """All that a scorer takes from other tasks. `ScorerModel()` is any scorer's prior."""

    data: bytes = b""  # JSON or safetensors, never a pickle; equal history gives equal bytes
    summary: str = "not trained: the scorer's prior"
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def version(self) -> str:
        return digest(self.data)[:16]


@dataclass(frozen=True, slots=True)
class ScorerServices:
    """What a scorer may use besides trajectories."""

    cache: Cache = field(default_factory=MemoryCache)
    checkpoint_dir: Path | None = None  # None: training keeps no checkpoints
    notify: Callable[[str], None] = lambda message: None  # tells the user, on standard error


class Scorer(Protocol):
    """Inherit from it, and give `name`, `version` and `score`. Building one must be quick.

    A task's scores depend on that task, the settings and the model alone.
    """

    name: ClassVar[str]
    version: ClassVar[int]  # raise it with any change that moves a score
    measures: ClassVar[Literal["quality", "novelty"]] = "quality"
    settings_class: ClassVar[type[Settings]] = Settings  # the keys of `[scorers.NAME]`
    settings: Any
    services: ScorerServices

    def __init__(self, settings: Any, services: ScorerServices) -> None:
        self.settings, self.services = settings, services

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        """Score every step, each task with the model of its own fold (`fold_of`)."""
        ...

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        """Fit one model for each fold, on the other folds' tasks."""
        return ScorerModel(summary="fixed: it learns nothing from history")

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        """A loss for each task that has one, the same tasks under any model. Lower is better."""
        return []
