"""Metrics pooled over runs, overall and per agent, under NeMo-RL's names."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from math import fsum, hypot, isfinite, nan, sqrt
from typing import Any

import numpy as np

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.shaping.penalties import PENALTIES

BINS = 64
PENALTY_COUNT, _EFFORT = "finalize/penalty_count/", "finalize/effort/"

Values = Mapping[float, int]
"""By value, how many runs have it."""


def effort_metrics(shaping: Shaping, *, careful: bool) -> dict[str, float]:
    """One run's share of the effort metrics."""
    if shaping.length is None:
        return {}
    if shaping.length_reward is None:
        return {f"{_EFFORT}high/{shaping.length}": 1.0}
    return {
        f"{_EFFORT}low/{shaping.length}": 1.0,
        f"{_EFFORT}length_reward_sum": shaping.length_reward,
        f"{_EFFORT}reward_sum": (shaping.final if careful else shaping.shaped) or 0.0,
    }


def aggregate(
    shares: Mapping[str, Values], rewards: Mapping[str, Values], *, careful: bool
) -> dict[str, Any]:
    """Pool the runs' shares of each metric. Careful rates are over the runs that were judged.

    `rewards` are by agent. Those under the empty name count in the total alone.
    """
    everyones = Counter[float]()
    for own in rewards.values():
        everyones.update(own)
    if not (total := everyones.total()):
        return {}
    pooled: dict[str, Any] = {"finalize/reward_count": float(total)}
    pooled |= describe(everyones, total, "total_reward", careful=careful)
    for agent in filter(None, rewards):
        pooled |= describe(
            rewards[agent], _runs(rewards[agent]), f"{agent}/reward", careful=careful
        )
    for penalty in PENALTIES:
        if (counts := shares.get(PENALTY_COUNT + penalty.name)) is not None:
            pooled[PENALTY_COUNT + penalty.name] = _sum(counts)
            pooled[penalty.metric] = _sum(counts) / (_runs(counts) if careful else total)
    return pooled | _pooled_effort(shares)


def describe(values: Values, batch_size: int, key: str, *, careful: bool) -> dict[str, Any]:
    """Six statistics. The mean is over `batch_size`; the histogram is bin edges and counts."""
    if not values or not batch_size or not all(map(isfinite, values)):
        raise DataError(f"{key} needs at least one value, and finite ones only")
    low, high = min(values), max(values)
    margin = 0.5 if low == high else 0.0
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    counts, _ = np.histogram(list(values), edges, weights=list(values.values()))
    alone = None if careful else nan
    return {
        f"{key}/mean": _sum(values) / batch_size,
        f"{key}/max": high,
        f"{key}/min": low,
        f"{key}/median": _median(values),
        f"{key}/stddev": _deviation(values) if _runs(values) > 1 else alone,
        f"{key}/histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
    }


def mean(values: Values) -> float:
    """Finite even where their sum is not."""
    total = _runs(values)
    return fsum(value * (runs / total) for value, runs in values.items())


def _runs(values: Values) -> int:
    return sum(values.values())


def _sum(values: Values) -> float:
    return sum(value * runs for value, runs in values.items())


def _median(values: Values) -> float:
    ordered = sorted(values)
    ends = list(accumulate(values[value] for value in ordered))
    lower, upper = (ordered[bisect_right(ends, at // 2)] for at in (ends[-1] - 1, ends[-1]))
    return lower / 2 + upper / 2


def _deviation(values: Values) -> float:
    centre, freedom = mean(values), _runs(values) - 1
    return hypot(*((value - centre) * sqrt(runs / freedom) for value, runs in values.items()))


def _pooled_effort(shares: Mapping[str, Values]) -> dict[str, float]:
    pooled = {}
    for bucket in ("low", "high"):
        if not (lengths := _lengths(shares, f"{_EFFORT}{bucket}/")):
            continue
        pooled[f"mean_length_{bucket}"] = _sum(lengths) / _runs(lengths)
        pooled[f"median_length_{bucket}"] = _median(lengths)
        for name in ("length_reward", "reward") if bucket == "low" else ():
            if (sums := shares.get(f"{_EFFORT}{name}_sum")) is None:
                raise DataError(f"low-effort runs were counted without {name}_sum")
            pooled[f"mean_{name}_low"] = _sum(sums) / _runs(lengths)
    return pooled


def _lengths(shares: Mapping[str, Values], prefix: str) -> Values:
    return {
        int(key.removeprefix(prefix)): runs
        for key, values in shares.items()
        if key.startswith(prefix) and (runs := int(_sum(values)))
    }
