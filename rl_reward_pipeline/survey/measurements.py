"""What the survey is told about the user's history. It measures nothing itself."""

from dataclasses import dataclass

from rl_reward_pipeline.core.metrics import Estimate


@dataclass(frozen=True)
class Measured:
    """One scorer's AUROC. `gain` and `verdict` are against the fixed rules."""

    auroc: Estimate
    is_conclusive: bool = True  # False with too few tasks for a verdict
    is_baseline: bool = False
    gain: Estimate | None = None
    verdict: str = ""
    withheld_kind: str | None = None  # of a novelty scorer: the kind of step that it never saw


@dataclass(frozen=True)
class Measurements:
    summary: str
    measure: str  # what a quality scorer's AUROC is of
    by_scorer: dict[str, Measured | None]  # None: tried, with too little to measure it on
    better_than_rules: str | None = None  # the scorer that gives `reward`, if it is
