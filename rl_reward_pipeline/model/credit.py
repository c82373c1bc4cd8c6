"""Splitting a run's outcome, and the blame for a failure, among its steps."""

from collections.abc import Sequence
from math import fsum

from rl_reward_pipeline.core.trajectory import StepScore, Trajectory

# Without a scorer's own blame, a step is suspected by how far its reward falls short of 1.
# The power keeps many middling steps from outweighing one bad one.
_SHORTFALL_POWER = 4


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
    parts = shares([merit(reward, outcome) for reward in rewards], _reached(run))
    return [outcome * part or 0.0 for part in parts]  # `or` turns -0.0 into 0.0


def step_blames(run: Trajectory, scores: Sequence[StepScore]) -> list[float | None]:
    """The chance that each step caused the failure; None unless the run failed and was scored."""
    if run.succeeded is not False or all(s.scaled is None and s.blame is None for s in scores):
        return [None] * len(scores)
    if any(score.blame for score in scores):
        weights = [score.blame or 0.0 for score in scores]
    else:
        weights = [merit(score.scaled, -1) ** _SHORTFALL_POWER for score in scores]
    return list(shares(weights, _reached(run)))


def _reached(run: Trajectory) -> list[bool]:
    return [step.status != "not_reached" for step in run.steps]
