"""PRIME's advantage: leave-one-out returns of process and outcome rewards, by step."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from statistics import fmean, variance

from rl_reward_pipeline.core.group_baseline import group_advantages
from rl_reward_pipeline.core.trajectory import Trajectory

Rows = Sequence[Sequence[float]]
"""A value for each step of each attempt at one task."""


def prime_advantages(
    group: Sequence[Trajectory],
    outcomes: Mapping[str, float],
    rewards: Mapping[str, Sequence[float | None]],
    gamma: float,
) -> dict[str, tuple[float | None, ...]]:
    """By trajectory id, for two attempts or more. A step with no reward is in no baseline."""
    scored = [
        {
            index: 2 * reward - 1
            for index, reward in enumerate(rewards[run.id])
            if reward is not None
        }
        for run in group
    ]
    process = normalised([list(steps.values()) for steps in scored])
    returns = rloo_returns(process, [outcomes[run.id] for run in group], gamma, gamma)
    return {
        run.id: tuple(map(dict(zip(steps, row, strict=True)).get, range(len(run.steps))))
        for run, steps, row in zip(group, scored, whitened(returns), strict=True)
    }


def normalised(rows: Rows) -> list[list[float]]:
    """Scaled so that no reward-to-go is larger than 1."""
    largest = max((abs(total) for row in rows for total in _to_go(row, 1.0)), default=0.0)
    return [[value / (largest + 1e-6) for value in row] for row in rows]


def rloo_returns(
    process: Rows, outcomes: Sequence[float], process_gamma: float, outcome_gamma: float
) -> list[list[float]]:
    means = [fmean(row) for row in process if row]
    count, total = len(means), sum(means)
    returns = []
    for row, outcome in zip(process, group_advantages(outcomes, "rloo"), strict=True):
        against_others = [
            (count * value - total) / (count - 1) if count > 1 else 0 for value in row
        ]
        to_go = enumerate(_to_go(against_others, process_gamma), start=1)
        returns.append([part + outcome * outcome_gamma ** (len(row) - n) for n, part in to_go])
    return returns


def whitened(rows: Rows) -> list[list[float]]:
    unit = max([1.0, *(abs(value) for row in rows for value in row)])  # outcomes may be huge
    values = [value / unit for row in rows for value in row]
    if len(values) < 2:
        return [[0.0] * len(row) for row in rows]
    mean, spread = fmean(values), math.hypot(math.sqrt(variance(values)), 1e-4 / unit)
    return [[(value / unit - mean) / spread for value in row] for row in rows]


def _to_go(row: Sequence[float], gamma: float) -> list[float]:
    return list(accumulate(reversed(row), lambda later, value: value + gamma * later))[::-1]
