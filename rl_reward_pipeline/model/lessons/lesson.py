"""Using what labels taught: each step's log-odds move by the weights of its traits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import msgspec

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.hashing import digest, fold_of
from rl_reward_pipeline.core.trajectory import StepScore, Trajectory
from rl_reward_pipeline.diagnosis.clue import LEARNED, Clue
from rl_reward_pipeline.model.lessons.traits import (
    GROUPS,
    LEVEL,
    SHIPPED,
    Traits,
    group_of,
    trait,
    traits_of,
)

Weights = dict[str, float]
"""By trait. Empty: the labels taught nothing that held."""

ODDS_PER_VALUE = 0.4  # near enough what the default scorer's map to 0 to 1 makes of its value
_DOUBT = 0.02  # of the blame is spread evenly, as labels never show every way to fail
_NOTABLE = 0.5  # in log-odds
_PHRASES = tuple(dict.fromkeys(group.phrase for group in GROUPS.values() if group.phrase))


@dataclass(frozen=True, slots=True)
class Lesson:
    blame: Weights = field(default_factory=dict)
    reward: Weights = field(default_factory=dict)

    def revise_blame(
        self, steps: Sequence[StepFacts], clues: Sequence[Clue], chances: list[float]
    ) -> tuple[list[float], list[Clue]]:
        """The steps' new chances, and what can be said against those that rose."""
        if not self.blame:
            return chances, []
        traits = blame_traits(steps, clues, chances)
        parts = [_parts(self.blame, own) for own in traits]
        usual = {key: sum(part[key] for part in parts) / len(parts) for key in _PHRASES}
        told = [
            Clue(at, LEARNED, 1.0, f"is like the steps labelled as causes, in {ways}")
            for at, part in enumerate(parts)
            if (ways := _ways({key: part[key] - usual[key] for key in usual}))
        ]
        return revised_chances(self.blame, traits), told

    def revise_rewards(self, run: Trajectory, scores: Sequence[StepScore]) -> list[StepScore]:
        """`scores` are the default scorer's."""
        revised = list(scores)
        for index, traits in reward_traits(run, scores).items() if self.reward else ():
            revised[index] = _moved(scores[index], traits[SHIPPED], _parts(self.reward, traits))
        return revised


@dataclass(frozen=True, slots=True)
class Lessons:
    """A task with labels gets the lesson of the other folds; any other, that of all labels."""

    whole: Lesson = field(default_factory=Lesson)
    folds: tuple[Lesson, ...] = ()
    labelled: frozenset[str] = frozenset()  # the `family_key` of each task that taught

    def of(self, family_id: str) -> Lesson:
        is_labelled = self.labelled and family_key(family_id) in self.labelled
        return self.folds[fold_of(family_id)] if is_labelled else self.whole


def family_key(family_id: str) -> str:
    return digest("labelled", family_id)[:12]


@lru_cache(maxsize=4)
def decode_lessons(data: bytes) -> Lessons:
    return msgspec.json.decode(data, type=Lessons) if data else Lessons()


def revised_chances(weights: Weights, steps: Sequence[Traits]) -> list[float]:
    odds = [own[SHIPPED] + shift(weights, own) for own in steps]
    highest, doubt = max(odds), _DOUBT if weights else 0.0
    raised = [math.exp(one - highest) for one in odds]
    scale = (1 - doubt) / math.fsum(raised)
    return [one * scale + doubt / len(raised) for one in raised]


def shift(weights: Weights, traits: Traits) -> float:
    return sum(weights.get(name, 0.0) * strength for name, strength in traits.items())


def blame_traits(
    steps: Sequence[StepFacts], clues: Sequence[Clue], chances: Sequence[float]
) -> list[Traits]:
    traits = traits_of(steps)
    for own, chance in zip(traits, chances, strict=True):
        own[SHIPPED] = math.log(max(chance, 1e-9))
    for clue in clues:
        name = trait("clue", clue.name)
        traits[clue.at][name] = traits[clue.at].get(name, 0.0) + clue.strength
    return traits


def reward_traits(run: Trajectory, scores: Sequence[StepScore]) -> dict[int, Traits]:
    """By `step_index`, for the steps that have a score."""
    steps = facts_of(run)
    return {
        step.index: own | {SHIPPED: value * ODDS_PER_VALUE, LEVEL: 1.0}
        for step, own in zip(steps, traits_of(steps), strict=True)
        if (value := scores[step.index].value) is not None
    }


def _parts(weights: Weights, traits: Traits) -> dict[str, float]:
    """What the traits add to the log-odds, by the phrase for their group."""
    parts = dict.fromkeys(("", *_PHRASES), 0.0)
    for name, strength in traits.items():
        if weight := weights.get(name):
            parts[GROUPS[group_of(name)].phrase] += weight * strength
    return parts


def _ways(parts: dict[str, float], side: int = 1) -> str:
    """The one or two groups that did most, if all together did something to speak of."""
    moves = sorted(((side * parts[phrase], phrase) for phrase in _PHRASES), reverse=True)
    if sum(move for move, _ in moves) < _NOTABLE:
        return ""
    return " and ".join(phrase for move, phrase in moves[:2] if move >= moves[0][0] / 2)


def _moved(score: StepScore, odds: float, parts: dict[str, float]) -> StepScore:
    from rl_reward_pipeline.scorers.hindsight.weighing import scaled

    move, reason = sum(parts.values()), score.reason
    if ways := _ways(parts, 1 if move > 0 else -1):
        reason += f"; it is like the steps labelled {'good' if move > 0 else 'bad'}, in {ways}"
    value = round((odds + move) / ODDS_PER_VALUE, 6)
    return replace(score, value=value, scaled=scaled(value), reason=reason)
