"""What the survey is told about the user's history. It measures and runs nothing itself."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from rl_reward_pipeline.core.metrics import Estimate

CHANCE = 0.5

Purpose = Literal["step rewards", "credit", "novelty", "baseline"]
Result = Literal["best measured", "helps", "unclear", "not measured", "no gain"]


@dataclass(frozen=True)
class Measured:
    """One scorer, tested on what it is for. `auroc` is None with nothing to compare."""

    scorer: str
    purpose: Purpose
    auroc: Estimate | None
    doubt: str = ""  # why the figure cannot decide, if it cannot
    coverage: float | None = None  # the share of steps that it gave a value
    rival: str | None = None  # a cheaper scorer that it has to beat, besides chance
    rival_auroc: float = CHANCE

    def against(self, rival: str, auroc: float) -> Self:
        return replace(self, rival=rival, rival_auroc=auroc)

    @property
    def value(self) -> float:
        return self.auroc.value if self.auroc else 0.0

    @property
    def result(self) -> Result:
        if self.auroc is None or self.doubt:
            return "unclear"
        to_beat = max(self.rival_auroc, CHANCE)
        if self.auroc.low > to_beat:
            return "helps"
        return "unclear" if self.auroc.value > to_beat else "no gain"


@dataclass(frozen=True)
class Measurements:
    scorers: tuple[Measured, ...]
    summary: str  # the default scorer against the fixed rules, as a sentence
    measure: str  # what the AUROC of step rewards and credit is of
    on_labels: bool
    tasks: int
    total_tasks: int
    withheld_kind: str | None = None  # the kind of step that the novelty scorers never saw

    def of(self, scorer: str | None) -> Measured | None:
        return next((each for each in self.scorers if each.scorer == scorer), None)

    def ranked(self, *purposes: Purpose) -> list[Measured]:
        chosen = [each for each in self.scorers if each.purpose in purposes]
        return sorted(chosen, key=lambda each: -each.value)

    @property
    def best(self) -> Measured | None:
        """The step reward with the highest AUROC among those that are clearly above chance."""
        return next((each for each in self.ranked("step rewards") if each.result == "helps"), None)


@dataclass(frozen=True)
class Trial:
    """The prototype script on one queue task. With no `task`, `output` says why it was not run."""

    output: str
    task: str | None = None
    succeeded: bool = False


@dataclass(frozen=True)
class History:
    measurements: Measurements | None = None
    synthetic: str = ""  # says how much of it is the bundled example, if any is
    trial: Trial = field(default_factory=lambda: Trial("no queue is configured"))
