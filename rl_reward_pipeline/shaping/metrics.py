"""Metrics pooled over runs, overall and per agent, under NeMo-RL's names."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, nan
from typing import Any

import numpy as np

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.shaping.observations import Observation
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.shaping.penalties import PENALTIES, enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings

BINS = 64
_COUNT, _EFFORT = "finalize/penalty_count/", "finalize/effort/"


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


def pooled_metrics(
    runs: Sequence[tuple[Shaping, Observation]], settings: ShapingSettings
) -> dict[str, Any]:
    """NeMo-RL's metrics, and how many runs each rule could not judge or only took note of."""
    shares: dict[str, list[float]] = defaultdict(list)
    tallies: dict[str, int] = defaultdict(int)
    penalties = enabled_penalties(settings.reward_penalties)
    for shaping, _ in runs:
        for penalty in penalties:
            if penalty.name not in shaping.not_evaluated:
                shares[_COUNT + penalty.name].append(float(penalty.name in shaping.fired))
        for key, value in effort_metrics(shaping, careful=settings.careful).items():
            shares[key].append(value)
        for rule in shaping.not_evaluated:
            tallies[f"not_evaluated/{rule}"] += 1
        for note in shaping.notes:
            tallies[f"noted/{note}"] += 1
        if "ends_on_tool_result" in shaping.notes and (shaping.final or 0) > settings.penalty_floor:
            tallies["noted/answer_required_would_lower"] += 1
    pooled = aggregate(shares, [seen for _, seen in runs], careful=settings.careful)
    return pooled | dict(sorted(tallies.items()))


def aggregate(
    shares: Mapping[str, Sequence[float]], observations: Sequence[Observation], *, careful: bool
) -> dict[str, Any]:
    """Pool the runs' shares of each metric. Careful rates are over the runs that were judged."""
    if not observations:
        return {}
    total = len(observations)
    pooled: dict[str, Any] = {"finalize/reward_count": float(total)}
    rewards: dict[str, list[float]] = defaultdict(list)
    for seen in observations:
        rewards["total_reward"].append(seen.reward)
        if seen.log_context:
            rewards[f"{seen.log_context.agent_name}/reward"].append(seen.reward)
    for key, values in rewards.items():
        pooled |= describe(values, len(values), key, careful=careful)
    for penalty in PENALTIES:
        if (counts := shares.get(_COUNT + penalty.name)) is not None:
            pooled[_COUNT + penalty.name] = sum(counts)
            pooled[penalty.metric] = sum(counts) / (len(counts) if careful else total)
    return pooled | _pooled_effort(shares)


def describe(
    values: Sequence[float], batch_size: int, key: str, *, careful: bool
) -> dict[str, Any]:
    """Six statistics. The mean is over `batch_size`; the histogram is bin edges and counts."""
    if not values or not batch_size or not all(map(isfinite, values)):
        raise DataError(f"{key} needs at least one value, and finite ones only")
    low, high = min(values), max(values)
    margin = 0.5 if low == high else 0.0
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    counts, _ = np.histogram(values, edges)
    alone = None if careful else nan
    return {
        f"{key}/mean": sum(values) / batch_size,
        f"{key}/max": high,
        f"{key}/min": low,
        f"{key}/median": statistics.median(values),
        f"{key}/stddev": statistics.stdev(values) if len(values) > 1 else alone,
        f"{key}/histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
    }


def _pooled_effort(shares: Mapping[str, Sequence[float]]) -> dict[str, float]:
    pooled = {}
    for bucket in ("low", "high"):
        if not (lengths := list(_lengths(shares, f"{_EFFORT}{bucket}/"))):
            continue
        pooled[f"mean_length_{bucket}"] = statistics.fmean(lengths)
        pooled[f"median_length_{bucket}"] = float(statistics.median(lengths))
        for name in ("length_reward", "reward") if bucket == "low" else ():
            if (sums := shares.get(f"{_EFFORT}{name}_sum")) is None:
                raise DataError(f"low-effort runs were counted without {name}_sum")
            pooled[f"mean_{name}_low"] = sum(sums) / len(lengths)
    return pooled


def _lengths(shares: Mapping[str, Sequence[float]], prefix: str) -> Iterable[int]:
    for key, values in shares.items():
        if key.startswith(prefix):
            yield from [int(key.removeprefix(prefix))] * int(sum(values))
