"""What an evaluation found. The store keeps it as JSON, and the reports read it back."""

from dataclasses import dataclass
from typing import Literal

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.metrics import Estimate
from rl_reward_pipeline.evaluation.to_label import RunToLabel

Verdict = Literal["better", "no_better", "too_little_data"]
"""Against the fixed rules of `process`."""

Measure = Literal["within_task", "across_tasks", "matched_on_position", "matched_on_outcome"]

RULES = "process"
REFIT = "refit"  # the default scorer, as the labels of other tasks correct it
_SHOWN_PROBLEMS = 5

MEASURES: dict[Measure, str] = {
    "within_task": "telling a task's successful attempts from its failed ones, outcomes hidden",
    "across_tasks": "telling successful runs from failed ones of like length, outcomes hidden",
    "matched_on_position": "telling good steps from bad ones at equal outcome, length and position",
    "matched_on_outcome": "telling good steps from bad ones in runs of equal outcome",
}
"""What each AUROC is of."""

VERDICTS: dict[Verdict, str] = {
    "better": "better than the rules",
    "no_better": "no better than the rules",
    "too_little_data": "too little data",
}


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    mean_reward: float
    success_rate: float
    runs: int


@dataclass(frozen=True, slots=True)
class Calibration:
    """Runs by mean reward, given with outcomes hidden, against how often they succeeded."""

    error: float  # the mean gap between the two, weighted by runs
    bins: tuple[CalibrationBin, ...]


@dataclass(frozen=True, slots=True)
class Coverage:
    share: float | None  # of the steps that were reached, those with a score
    commonest_gap: str  # the reason that the others give most often


@dataclass(frozen=True, slots=True)
class Drift:
    """The same steps under the previous model and the present one."""

    mean_change: float  # absolute, on the scale of 0 to 1
    rank_correlation: float | None  # None where either model gives all steps one score


@dataclass(frozen=True, slots=True)
class ScorerResult:
    """One quality scorer or baseline. A figure is None where there was nothing to compare."""

    name: str
    baseline: bool  # true of `process` too
    tasks: int  # fewer than the evaluation's for a slow scorer
    verdict: Verdict
    auroc: Estimate | None  # on the evaluation's `measure`
    gain: Estimate | None  # `auroc` less that of the rules, on the same tasks
    separation: Estimate | None  # on `outcome_measure`; it is `auroc` unless labels decide
    matched_auroc: Estimate | None  # on `labels.measure`
    best_of_n: Estimate | None  # the success rate of each task's top attempt, outcomes hidden
    coverage: Coverage
    calibration: Calibration | None
    drift: Drift | None


@dataclass(frozen=True, slots=True)
class NoveltyResult:
    """Novelty is no measure of quality, so it is tested on a kind of task kept from its history."""

    name: str
    withheld_kind: str | None  # tasks with this kind of step; None if no kind would do
    auroc: Estimate | None  # of those tasks against the others
    mean_novelty: float | None
    coverage: Coverage
    drift: Drift | None


@dataclass(frozen=True, slots=True)
class Picks:
    """How often the picked attempt had passed, among tasks with a success and a failure."""

    chosen: Estimate  # by `choose`, with outcomes hidden and the task's fold left out
    at_random: Estimate
    shortest: Estimate


@dataclass(frozen=True, slots=True)
class CauseResult:
    """The blame in failed runs that have a `cause` label."""

    top_step: Estimate  # how often the step with most blame is a cause; `count` is the runs
    in_candidates: float  # how often one of the diagnosis's candidates is
    stated: float  # the top step's mean blame, which should equal `top_step`
    log_loss_saved: float  # at 0, the blame is worth no more than spreading it evenly
    rules: dict[str, float]  # `top_step` for each trivial rule
    unlearned: float | None = None  # `top_step` as shipped, where other tasks' labels moved it


@dataclass(frozen=True, slots=True)
class LabelSummary:
    measure: Measure
    good: int
    bad: int
    neutral: int  # rows that leave their step unlabelled
    unknown_steps: int  # labels that name no known step
    unreadable: int  # rows with no usable index or label, or that contradict another
    problems: tuple[str, ...]  # the first few of both, each naming its row
    cause: int = 0
    model_cause: int = 0

    @classmethod
    def of(cls, labels: Labels, measure: Measure) -> "LabelSummary":
        good, faults = sum(labels.good.values()), (labels.unknown_steps, labels.unreadable)
        problems = tuple(problem for kind in faults for problem in kind[:_SHOWN_PROBLEMS])
        bad, (unknown, unreadable) = len(labels.good) - good, map(len, faults)
        causes = (sum(map(len, own.values())) for own in (labels.causes, labels.model_causes))
        return cls(measure, good, bad, labels.neutral, unknown, unreadable, problems, *causes)


@dataclass(frozen=True, slots=True)
class Evaluation:
    scorer: str  # the one that gives `reward`; `verdict` and `gain` are its own
    verdict: Verdict
    gain: Estimate | None
    summary: str  # the verdict as a sentence, with its interval
    unbeaten_baselines: tuple[str, ...]  # those that `scorer` is no better than, given the data
    measure: Measure  # what verdicts rest on: the labels where there are enough
    outcome_measure: Measure
    tasks: int  # evaluated, with their runs and steps
    runs: int
    steps: int
    total_tasks: int  # more than `tasks` where those are a sample
    scorers: tuple[ScorerResult, ...]  # `scorer` first and the baselines last
    novelty: tuple[NoveltyResult, ...]
    labels: LabelSummary | None
    notes: tuple[str, ...]  # samples taken, and scorers that could not run
    complete: bool = True  # False if a scorer failed for now, so the next run evaluates again
    choose: Picks | None = None  # None if no task has both a success and a failure
    causes: CauseResult | None = None  # None if no failed run has a person's `cause` label
    model_causes: CauseResult | None = None  # against a language model's, in the other runs
    to_label: tuple[RunToLabel, ...] = ()
