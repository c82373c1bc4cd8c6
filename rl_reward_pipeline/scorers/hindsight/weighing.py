"""From a step's findings to its value, its blame, and the words that explain each."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter

from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import SIGNALS, Finding
from rl_reward_pipeline.scorers.moves import NOT_REACHED
from rl_reward_pipeline.trajectory import StepScore

_SCALE = 2.0
_NOTABLE = 0.3
_MOST_PHRASES = 3
_BLAME = {name: float(signal.blame) for name, signal in SIGNALS.items()}
_NO_SIGNAL = StepScore.unscored(NOT_REACHED)

_Part = tuple[float, float, str, tuple[object, ...]]
"""What one finding adds: its size, the signed amount, the signal, and details for the phrase."""


def scaled(value: float) -> float:
    """Onto 0 to 1. Its tails are long, so that very good or very bad steps do not tie."""
    return 0.5 + 0.5 * value / math.hypot(value, 2 * _SCALE)


def step_scores(
    attempt: Attempt, findings: Sequence[Finding], weights: Mapping[str, float]
) -> list[StepScore]:
    scores = [_NO_SIGNAL] * len(attempt.run.steps)
    rewards = _parts(len(attempt.moves), findings, weights)
    blames = None if attempt.run.succeeded else _parts(len(attempt.moves), findings, _BLAME)
    for at, move in enumerate(attempt.moves):
        value = round(sum(map(itemgetter(1), rewards[at])), 6) + 0.0
        blame, cause = (None, "") if blames is None else _blame(blames[at])
        reason = _reason(rewards[at], value)
        scores[move.index] = StepScore(value, scaled(value), reason, blame, cause)
    return scores


def _parts(
    count: int, findings: Sequence[Finding], weights: Mapping[str, float]
) -> list[list[_Part]]:
    """For each move, what moved its score, the largest first."""
    parts: list[list[_Part]] = [[] for _ in range(count)]
    for at, name, strength, details in findings:
        if amount := weights[name] * strength:
            parts[at].append((abs(amount), amount, name, details))
    for own in parts:
        own.sort(key=itemgetter(0), reverse=True)
    return parts


def _phrases(parts: Sequence[_Part]) -> str:
    return "; ".join([SIGNALS[name].phrase.format(*details) for _, _, name, details in parts])


def _reason(parts: Sequence[_Part], value: float) -> str:
    """The largest parts on the side that won, then the largest against, if it matters."""
    notable = [part for part in parts if part[0] >= _NOTABLE]
    main = [part for part in notable if (part[1] > 0) == (value > 0)][:_MOST_PHRASES]
    if not main:
        return _phrases(notable[:_MOST_PHRASES]) or "nothing speaks for or against it"
    against = [p for p in notable if (p[1] > 0) != (value > 0) and p[0] >= main[0][0] / 2]
    return f"{_phrases(main)}; but {_phrases(against[:1])}" if against else _phrases(main)


def _blame(parts: Sequence[_Part]) -> tuple[float, str]:
    suspicious = [part for part in parts if part[1] >= _NOTABLE][:_MOST_PHRASES]
    weight = math.exp(round(sum(map(itemgetter(1), parts)), 6))
    return weight, _phrases(suspicious) or "no other step is more suspect"
