"""From a step's findings to its value, and the words that explain it."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter

from rl_reward_pipeline.core.facts.steps import NOT_REACHED
from rl_reward_pipeline.core.trajectory import StepScore
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import SIGNALS, Finding

_SPREAD = 4.0  # a value of this size is a reward of 0.85, or 0.15 if negative
_NOTABLE = 0.25
_MOST_PHRASES = 3
_FAINT = 0.35  # a strength
_PHRASES = {name: signal.phrase for name, signal in SIGNALS.items()}
_FAINT_PHRASES = {name: signal.faint or signal.phrase for name, signal in SIGNALS.items()}
UNREACHED = StepScore.unscored(NOT_REACHED)

_Part = tuple[float, str, tuple[object, ...]]
"""What a finding adds, its phrase, and the details for that."""


def scaled(value: float) -> float:
    """Onto 0 to 1. The tails are long, so that very good or very bad steps do not tie."""
    return 0.5 + 0.5 * value / math.hypot(value, _SPREAD)


def step_scores(
    attempt: Attempt, findings: Sequence[Finding], weights: Mapping[str, float]
) -> list[StepScore]:
    values, reasons = _weigh(len(attempt.steps), findings, weights)
    scores = [UNREACHED] * len(attempt.run.steps)
    for step, value, parts in zip(attempt.steps, values, reasons, strict=True):
        scores[step.index] = StepScore(value, scaled(value), _reason(value, parts))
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
    return [round(total, 6) + 0.0 for total in totals], notable


def _reason(value: float, parts: list[_Part]) -> str:
    """The largest parts on the side that won, then the largest against, if it matters."""
    side = 1 if value > 0 else -1
    parts.sort(key=itemgetter(0), reverse=value > 0)
    if not (main := _phrases(parts, side)):
        return _phrases(parts[::-1], -side) or "little speaks for or against it"
    if -parts[-1][0] / parts[0][0] < 0.5:
        return main
    return f"{main}; on the other hand, {_phrases(parts[-1:], -side)}"


def _phrases(parts: list[_Part], side: int) -> str:
    """Of parts in order of size, the first few that are on this side and not dwarfed."""
    least = max(0.0, parts[0][0] * side / 5) if parts else 0.0
    return "; ".join(
        [
            phrase.format(*details) if details else phrase
            for amount, phrase, details in parts[:_MOST_PHRASES]
            if amount * side > least
        ]
    )
