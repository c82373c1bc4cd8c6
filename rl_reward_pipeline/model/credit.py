"""Splitting a run's outcome among its steps."""

from collections.abc import Sequence
from math import fsum

from rl_reward_pipeline.core.trajectory import Trajectory


def shares(weights: Sequence[float], eligible: Sequence[bool]) -> list[float]:
    """Parts of 1 in proportion to the eligible weights; even parts where all those are 0."""
    kept = [weight if takes else 0.0 for weight, takes in zip(weights, eligible, strict=True)]
    if not any(kept):
        kept = [float(takes) for takes in eligible]
    total = fsum(kept) or 1.0
    return [weight / total for weight in kept]


def merit(reward: float | None, outcome: float) -> float:
    """Good steps earn a gain, and bad steps bear a loss."""
    if reward is None:
        return 0.0
    return reward if outcome >= 0 else 1 - reward


def step_credits(run: Trajectory, rewards: Sequence[float | None]) -> list[float | None]:
    """Each step's part of the final outcome. They sum to it, so more steps earn no more."""
    outcome = run.final_outcome
    if outcome is None:
        return [None] * len(rewards)
    if outcome == 0:
        return [0.0] * len(rewards)
    merits = [merit(reward, outcome) for reward in rewards]
    parts = shares(merits, [step.status != "not_reached" for step in run.steps])
    return [outcome * part or 0.0 for part in parts]  # `or` turns -0.0 into 0.0
