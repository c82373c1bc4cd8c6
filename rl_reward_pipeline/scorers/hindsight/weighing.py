"""From a step's findings to its value, and the words that explain it."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter

from rl_reward_pipeline.core.facts.steps import NOT_REACHED
from rl_reward_pipeline.core.records import quick_maker
from rl_reward_pipeline.core.trajectory import StepScore
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import SIGNALS, Finding

_SPREAD = 4.0  # a value of this size is a reward of 0.85, or 0.15 if negative
_NOTABLE = 0.25
_MOST_PHRASES = 3
_FAINT = 0.35  # a strength
_PHRASES = {name: signal.phrase for name, signal in SIGNALS.items()}
_FAINT_PHRASES = {name: signal.faint or signal.phrase for name, signal in SIGNALS.items()}
_AMOUNT = itemgetter(0)
_step_score = quick_maker(StepScore)
UNREACHED = StepScore.unscored(NOT_REACHED)

_Part = tuple[float, str, tuple[object, ...]]
"""What a finding adds, its phrase, and the details for that."""


def scaled(value: float) -> float:
    """Onto 0 to 1. The tails are long, so that very good or very bad steps do not tie."""
    return 0.5 + 0.5 * value / math.hypot(value, _SPREAD)


def step_scores(
    attempt: Attempt, findings: Sequence[Finding], weights: Mapping[str, float]
) -> list[StepScore]:
    totals, notable = _weigh(len(attempt.steps), findings, weights)
    scores = [UNREACHED] * len(attempt.run.steps)
    for step, total, parts in zip(attempt.steps, totals, notable, strict=True):
        value = round(total, 6) + 0.0
        scores[step.index] = _step_score(value, scaled(value), _reason(value > 0, parts))
    return scores


def _weigh(
    count: int, findings: Sequence[Finding], weights: Mapping[str, float]
) -> tuple[list[float], list[list[_Part]]]:
    """For each step, the sum of its findings, and those that are large enough to mention."""
    totals = [0.0] * count
    notable: list[list[_Part]] = [[] for _ in totals]
    for at, name, strength, details in findings:
        amount = weights[name] * strength
        totals[at] += amount
        if amount >= _NOTABLE or amount <= -_NOTABLE:
            phrases = _FAINT_PHRASES if strength < _FAINT else _PHRASES
            notable[at].append((amount, phrases[name], details))
    return totals, notable


def _reason(good: bool, parts: list[_Part]) -> str:
    """The largest parts on the side that won, then the largest against, if it matters."""
    if not parts:
        return "little speaks for or against it"
    parts.sort(key=_AMOUNT, reverse=good)
    largest = parts[0][0]
    if (largest > 0) != good:  # that side won by parts too small to mention
        return _phrases(parts[::-1])
    against, phrase, details = parts[-1]
    if -against / largest < 0.5:
        return _phrases(parts)
    return f"{_phrases(parts)}; on the other hand, {phrase % details}"


def _phrases(parts: list[_Part]) -> str:
    """Of parts in order of size, the first few that are on one side and not dwarfed."""
    largest, phrase, details = parts[0]
    said, least = phrase % details, largest / 5
    for amount, phrase, details in parts[1:_MOST_PHRASES]:
        if amount > least if largest > 0 else amount < least:
            said = f"{said}; {phrase % details}"
    return said
