"""From findings and measurements to a plan: one ranking of techniques, and what to do first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rl_reward_pipeline.survey.findings import EFFORT, AdaptableCode, Analysis, Surveyed
from rl_reward_pipeline.survey.measurements import Measured, Measurements, Result
from rl_reward_pipeline.survey.rulebook import Rulebook, Technique
from rl_reward_pipeline.survey.settings import Target

LINES_A_DAY = 200
DAYS_FOR_EFFORT = {"low": 0.0, "medium": 0.5, "high": 1.0}
DAYS_FOR_CONFLICTS = 0.5
PHASE_ONE_DAYS = 10
TOP = 3
MOST_IMPACT = 5
POINTS: dict[Result, int] = {"best measured": 2, "helps": 1}


@dataclass(frozen=True)
class Implementation:
    """A repository's code for a technique."""

    repository: Surveyed
    analysis: Analysis
    code: tuple[AdaptableCode, ...]

    @property
    def extra_days(self) -> float:
        """What adapting this code adds to the technique's base days."""
        needs = self.repository.dependencies
        return (
            self.code[0].lines / LINES_A_DAY
            + DAYS_FOR_EFFORT[self.analysis.features[EFFORT].verdict]
            + DAYS_FOR_CONFLICTS * bool(needs and needs.conflicts)
        )


@dataclass(frozen=True)
class Option:
    """A technique that the team could adopt. Its first implementation is the one that is costed."""

    technique: Technique
    implementations: tuple[Implementation, ...]
    target: Target | None
    measured: Measured | None
    result: Result

    @property
    def impact(self) -> float:
        if self.result == "no gain":
            return 0
        return min(self.technique.impact + POINTS.get(self.result, 0), MOST_IMPACT)

    @property
    def days_to_adapt(self) -> int | None:
        if not self.implementations:
            return None
        return math.ceil(self.technique.days + self.implementations[0].extra_days)

    @property
    def days(self) -> int:
        """By the cheaper way: using this pipeline, or adapting a repository's code."""
        ways = filter(None, (self.technique.days_to_connect, self.days_to_adapt))
        return min(ways, default=math.ceil(self.technique.days))

    @property
    def ratio(self) -> float:
        return self.impact / self.days

    @property
    def auroc(self) -> float:
        return self.measured.value if self.measured else 0.0

    @property
    def helps(self) -> bool:
        return self.result in POINTS

    @property
    def gives_step_rewards(self) -> bool:
        return self.technique.feature == "Step-level rewards" and self.result != "no gain"

    @property
    def risk_level(self) -> str:
        doubts = (not self.helps) + self.technique.needs_model + (not self.technique.provided)
        return ("low", "medium", "high")[min(doubts, 2)]


@dataclass(frozen=True)
class Plan:
    ranking: tuple[Option, ...]  # by impact over effort

    @classmethod
    def of(
        cls,
        repositories: Sequence[Surveyed],
        rulebook: Rulebook,
        targets: Sequence[Target],
        measurements: Measurements | None,
    ) -> Self:
        """Ranks the techniques that the survey found, and those that were measured."""
        options = []
        for name, technique in _techniques(rulebook, measurements).items():
            measured = measurements.of(technique.scorer) if measurements else None
            result = measured.result if measured else "not measured"
            if measurements and measured and measured is measurements.best:
                result = "best measured"
            found = _implementations(name, repositories)
            if found or measured:
                options.append(
                    Option(technique, found, _target_for(technique, targets), measured, result)
                )
        options.sort(key=lambda each: (-each.ratio, not each.helps, -each.auroc))
        return cls(tuple(options))

    @property
    def top(self) -> tuple[Option, ...]:
        return self.ranking[:TOP]

    @property
    def to_adapt(self) -> list[Option]:
        """The highest ranked of those that a surveyed repository has code for."""
        return [option for option in self.ranking if option.implementations][:TOP]

    @property
    def minimum_viable(self) -> Option | None:
        """The fewest days to a reward for every step."""
        giving = [option for option in self.ranking if option.gives_step_rewards]
        return min(giving, key=lambda option: option.days, default=None)

    @property
    def first(self) -> Option | None:
        """Step rewards, on which the rest is built: the best measured, else the cheapest."""
        best = (option for option in self.ranking if option.result == "best measured")
        return next(best, self.minimum_viable)

    @property
    def phase_one(self) -> list[Option]:
        """The first, then for other targets those of the top that were measured to help."""
        chosen = [self.first] if self.first else []
        for option in self.top:
            is_served = any(option is each or option.target == each.target for each in chosen)
            fits = sum(each.days for each in (*chosen, option)) <= PHASE_ONE_DAYS
            if option.helps and fits and not is_served:
                chosen.append(option)
        return chosen

    @property
    def later(self) -> list[Option]:
        return [each for each in self.ranking if each.impact and each not in self.phase_one]

    @property
    def not_now(self) -> list[Option]:
        return [each for each in self.ranking if not each.impact and each not in self.phase_one]


def _techniques(rulebook: Rulebook, measurements: Measurements | None) -> dict[str, Technique]:
    """The rulebook's, and one for each measured step reward that another package added."""
    known = {technique.scorer for technique in rulebook.techniques.values()}
    added = {
        each.scorer: rulebook.techniques["added_scorer"].model_copy(
            update={"title": f"Your scorer {each.scorer}", "scorer": each.scorer}
        )
        for each in (measurements.ranked("step rewards") if measurements else ())
        if each.scorer not in known
    }
    return rulebook.techniques | added


def _implementations(name: str, repositories: Sequence[Surveyed]) -> tuple[Implementation, ...]:
    found = [
        Implementation(repository, analysis, analysis.techniques[name])
        for repository in repositories
        if (analysis := repository.analysis) and name in analysis.techniques
    ]
    return tuple(sorted(found, key=lambda each: (-each.code[0].score, each.extra_days)))


def _target_for(technique: Technique, targets: Sequence[Target]) -> Target | None:
    served = [target for target in targets if technique.feature in target.features]
    return min(served, key=lambda target: target.features.index(technique.feature), default=None)
