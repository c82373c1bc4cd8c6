"""Mistakes that recur, found among a language model's diagnoses by their wording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, Diagnosis
from rl_reward_pipeline.core.words import stems

_ALIKE = 0.25  # the cosine from which two wordings mean one mistake
_MOST_CENTRES = 200
_MOST_HABITS = 3
_FILLER = stems(
    """the and for with without that this from into than then its their before after when instead
    each every any not agent agents should must require prompt instruct make have add use using"""
)

_Vector = dict[str, float]


@dataclass(frozen=True, slots=True)
class Habit:
    """In the words of the diagnosis that is most like the others."""

    mistake: str
    fix: str
    runs: tuple[str, ...]


def habits_of(diagnoses: Sequence[Diagnosis]) -> list[Habit]:
    """The commonest first. Only the first may be that of a single run."""
    left = [one for one in diagnoses if one.by != BY_SIGNALS and one.fix]
    vectors = dict(zip((one.trajectory_id for one in left), _vectors(left), strict=True))

    def likeness(one: Diagnosis, other: Diagnosis) -> float:
        if one.fix == other.fix:
            return 1.0
        own, theirs = vectors[one.trajectory_id], vectors[other.trajectory_id]
        return sum(own[stem] * theirs[stem] for stem in own.keys() & theirs)

    def pull(one: Diagnosis) -> float:
        return sum(c for other in left[:_MOST_CENTRES] if (c := likeness(one, other)) >= _ALIKE)

    habits: list[Habit] = []
    while left and len(habits) < _MOST_HABITS:
        centre = max(left[:_MOST_CENTRES], key=pull)
        runs = dict.fromkeys(one.trajectory_id for one in left if likeness(centre, one) >= _ALIKE)
        if habits and len(runs) < 2:
            break
        habits.append(Habit(centre.mistake or centre.cause, centre.fix or "", tuple(runs)))
        left = [one for one in left if one.trajectory_id not in runs]
    return sorted(habits, key=lambda habit: -len(habit.runs))


def _vectors(diagnoses: Sequence[Diagnosis]) -> list[_Vector]:
    """Of length 1. A stem counts double in the mistake's name, and more the rarer it is."""
    counts = [
        Counter(
            [
                *stems(f"{one.mistake or ''} {one.fix}") - _FILLER,
                *stems(one.mistake or "") - _FILLER,
            ]
        )
        for one in diagnoses
    ]
    holders = Counter(stem for own in counts for stem in own)
    weighted = [
        {stem: own[stem] * (1 + log(len(counts) / holders[stem])) for stem in own} for own in counts
    ]
    lengths = (sqrt(sum(weight**2 for weight in own.values())) for own in weighted)
    return [
        {stem: weight / length for stem, weight in own.items()}
        for own, length in zip(weighted, lengths, strict=True)
    ]
