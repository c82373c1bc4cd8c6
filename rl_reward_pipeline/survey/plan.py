"""From findings to a plan: what each technique would cost and gain, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.survey.findings import EFFORT, READINESS, AdaptableCode, Analysis, Surveyed
from rl_reward_pipeline.survey.measurements import Measurements
from rl_reward_pipeline.survey.rulebook import Rulebook, Technique
from rl_reward_pipeline.survey.settings import Target

LINES_A_DAY = 200
DAYS_FOR_EFFORT = {"low": 0.0, "medium": 0.5, "high": 1.0}
DAYS_FOR_CONFLICTS = 0.5
PHASE_ONE_DAYS = 10
CHANCE = 0.5

Basis = Literal["measured", "estimate", "measured, no gain"]
_BASES: tuple[Basis, ...] = ("measured", "estimate", "measured, no gain")


@dataclass(frozen=True)
class Source:
    """A repository that has a technique, and the days that taking it from there adds."""

    repository: Surveyed
    analysis: Analysis
    code: tuple[AdaptableCode, ...]

    @property
    def conflicts(self) -> tuple[str, ...]:
        dependencies = self.repository.dependencies
        return dependencies.conflicts if dependencies else ()

    def fit(self, target: Target | None) -> float:
        """That of its best candidate for the target among this code's files, else the code's."""
        files = {item.evidence.file for item in self.code}
        candidates = self.analysis.candidates.get(target.name, ()) if target else ()
        return max(item.score for item in (*self.code, *candidates) if item.evidence.file in files)

    @property
    def day_terms(self) -> tuple[float, float, float]:
        return (
            round(self.code[0].lines / LINES_A_DAY, 1),
            DAYS_FOR_EFFORT[self.analysis.features[EFFORT].verdict],
            DAYS_FOR_CONFLICTS * bool(self.conflicts),
        )

    @property
    def risks(self) -> list[tuple[str, str]]:
        """Each risk that the findings show, with its mitigation."""
        analysis, role = self.analysis, self.code[0].evidence.role
        found = [
            (
                self.conflicts,
                f"It has {counted(len(self.conflicts), 'conflict')} with your environment, such as "
                f"{next(iter(self.conflicts), '')}.",
                "Write the few functions anew instead of installing it.",
            ),
            (
                analysis.licence not in ("Apache-2.0", "MIT", "BSD"),
                f"It comes under {analysis.licence or 'no licence that was found'}.",
                "Check the terms before copying any code.",
            ),
            (
                analysis.features[READINESS].verdict != "yes",
                analysis.features[READINESS].reason,
                "Test what you take against small worked examples.",
            ),
            (
                role in ("retired", "example"),
                f"The code is {'retired' if role == 'retired' else 'only an example'}.",
                "Compare it with the paper or a maintained implementation.",
            ),
            (self.repository.stale, "Its analysis is stale.", "Survey it again before starting."),
        ]
        return [(risk, mitigation) for applies, risk, mitigation in found if applies]


@dataclass(frozen=True)
class Option:
    """A technique that the survey found. Its first source is the one that is costed."""

    technique: Technique
    sources: tuple[Source, ...]
    target: Target | None
    impact: float
    basis: Basis

    @property
    def source(self) -> Source:
        return self.sources[0]

    @property
    def days(self) -> float:
        return round(self.technique.days + sum(self.source.day_terms), 1)

    @property
    def ratio(self) -> float:
        return self.impact / self.days

    @property
    def risk_level(self) -> str:
        count = len(self.source.risks) + self.technique.needs_model
        return "low" if count <= 1 else "medium" if count == 2 else "high"


def rank_options(
    repositories: Sequence[Surveyed],
    rulebook: Rulebook,
    targets: Sequence[Target],
    measurements: Measurements | None = None,
) -> list[Option]:
    """By impact over effort; a measured gain outranks an estimate, which outranks none."""
    options = []
    for name, technique in rulebook.techniques.items():
        sources = [
            Source(repository, analysis, analysis.techniques[name])
            for repository in repositories
            if (analysis := repository.analysis) and name in analysis.techniques
        ]
        if sources:
            impact, basis = _impact(technique, measurements)
            target = _target_for(technique, targets)
            sources.sort(key=lambda source: (-source.fit(target), sum(source.day_terms)))
            options.append(Option(technique, tuple(sources), target, impact, basis))
    return sorted(options, key=lambda option: (_BASES.index(option.basis), -option.ratio))


def _target_for(technique: Technique, targets: Sequence[Target]) -> Target | None:
    served = [target for target in targets if technique.feature in target.features]
    return min(served, key=lambda target: target.features.index(technique.feature), default=None)


def _impact(technique: Technique, measurements: Measurements | None) -> tuple[float, Basis]:
    result = measurements.by_scorer.get(technique.scorer or "") if measurements else None
    if result is None or not result.is_conclusive or result.withheld_kind:
        return technique.impact, "estimate"
    impact = round(10 * max(result.auroc.value - CHANCE, 0), 1)
    return impact, "measured" if result.auroc.low > CHANCE else "measured, no gain"


def minimum_viable(options: Sequence[Option]) -> Option | None:
    """The fewest days to a reward for every step."""
    giving = [
        option
        for option in options
        if option.technique.feature == "Step-level rewards" and option.basis != "measured, no gain"
    ]
    return min(giving, key=lambda option: option.days, default=None)


def integration_order(options: Sequence[Option]) -> list[Option]:
    """Step rewards come first, since credit, retries and bonuses are all built on them."""
    first = minimum_viable(options)
    return sorted(options, key=lambda option: option is not first)


def phase_one(options: Sequence[Option]) -> list[Option]:
    """The first of the order, and those of the top three that fit in the time beside it."""
    chosen: list[Option] = []
    for option in integration_order(options):
        fits = sum(each.days for each in (*chosen, option)) <= PHASE_ONE_DAYS
        if option.basis != "measured, no gain" and (not chosen or (fits and option in options[:3])):
            chosen.append(option)
    return chosen
