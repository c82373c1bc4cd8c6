"""The product's advantages, and two baselines written from their papers."""

import math
from collections import defaultdict
from collections.abc import Sequence

from benchmarks.training.environments import Environment
from benchmarks.training.learner import Episode, Estimator, as_record
from rl_reward_pipeline.api import RewardModel

_GAMMA = 0.95


def _standardised(values: Sequence[float]) -> list[float]:
    if len(values) < 2:
        return [0.0] * len(values)
    mean = sum(values) / len(values)
    spread = math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1))
    return [(value - mean) / (spread + 1e-6) for value in values]


def grpo(world: Environment, group: list[Episode]) -> list[list[float]]:
    """Shao et al., 2024: each step gets its run's standardised outcome."""
    values = _standardised([episode.outcome for episode in group])
    return [[value] * len(episode.turns) for episode, value in zip(group, values, strict=True)]


def gigpo(world: Environment, group: list[Episode]) -> list[list[float]]:
    """Feng et al., 2025: GRPO, plus the standardised return among steps after one observation."""
    anchors: dict[str, dict[tuple[int, int], float]] = defaultdict(dict)
    for number, episode in enumerate(group):
        observation = world.prompt
        for index, turn in enumerate(episode.turns):
            steps_left = len(episode.turns) - 1 - index
            anchors[observation][number, index] = episode.outcome * _GAMMA**steps_left
            observation = turn.answer
    found = grpo(world, group)
    for returns in anchors.values():
        values = _standardised(list(returns.values()))
        for (number, index), value in zip(returns, values, strict=True):
            found[number][index] += value
    return found


def product(world: Environment, group: list[Episode]) -> list[list[float]]:
    return RewardModel().advantages([as_record(world, episode) for episode in group])


ESTIMATORS: dict[str, Estimator] = {"GRPO": grpo, "GiGPO": gigpo, "graph": product}
