"""Rewards against the others of their group, in the three ways that trainers take them."""

import math
import sys
from collections.abc import Sequence
from typing import Literal

from rl_reward_pipeline.core.trajectory import Task, Trajectory

_EPSILON = 1e-6
# Rewards that passed through float32 differ by about 1e-7 of their size without meaning to.
_ROUNDING = 1e-6


def has_spread(rewards: Sequence[float]) -> bool:
    return bool(rewards) and not math.isclose(
        min(rewards), max(rewards), rel_tol=_ROUNDING, abs_tol=1e-12
    )


def group_advantages(
    rewards: Sequence[float], method: Literal["grpo", "art", "rloo"], *, divide_by_std: bool = True
) -> list[float]:
    """One finite advantage for each reward; exactly 0 in a group of one or with no spread."""
    count = len(rewards)
    if not has_spread(rewards):
        return [0.0] * count
    unit = max(1.0, *map(abs, rewards))  # an outcome may be any finite number: avoid overflow
    mean = math.fsum(reward / unit for reward in rewards) / count
    gaps = [reward / unit - mean for reward in rewards]
    if method == "rloo":
        return [finite(gap * count / (count - 1) * unit) for gap in gaps]
    if not divide_by_std:
        return [finite(gap * unit) for gap in gaps]
    spread = math.hypot(*gaps) / math.sqrt(count - 1 if method == "grpo" else count)
    return [gap / (spread + _EPSILON / unit) for gap in gaps]


def finite(value: float) -> float:
    """The value, or the largest float of its sign if it overflowed."""
    return max(-sys.float_info.max, min(sys.float_info.max, value))


def baseline_outcomes(task: Task) -> dict[str, float]:
    """The outcomes that say how well the agent did, by trajectory id."""
    return {
        run.id: run.final_outcome
        for run in task
        if run.final_outcome is not None and run.succeeded is not None and run.agent_at_fault
    }


def why_left_out(run: Trajectory) -> str:
    if run.final_outcome is None:
        return "the run has no outcome, so it is in no baseline"
    if run.succeeded is None:
        return f"the run is {run.label}, so it is in no baseline"
    return "the failure was not the agent's fault, so it is in no baseline"
