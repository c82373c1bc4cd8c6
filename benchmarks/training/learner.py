"""A tabular softmax policy, trained by policy gradient on groups of attempts."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from benchmarks.training.environments import Environment

GROUP_SIZE = 8
GOAL = 0.8
WINDOW = 5  # groups over which success is averaged
MAX_CHANGE = 2.0  # of the logits in one update, as a Euclidean norm


class Turn(NamedTuple):
    seen: Hashable
    choice: int
    chances: list[float]
    action: str
    answer: str


@dataclass(frozen=True)
class Episode:
    turns: list[Turn]
    outcome: float


Record = dict[str, Any]
Estimator = Callable[[Environment, list[Episode]], Sequence[Sequence[float]]]
"""From a group of attempts to an advantage for each step."""


class Policy:
    def __init__(self) -> None:
        self._logits: dict[Hashable, list[float]] = {}
        self._chances: dict[Hashable, list[float]] = {}

    def play(self, world: Environment, random: Random) -> Episode:
        state, turns = world.start, []
        for turn in range(world.max_steps):
            seen, actions = world.seen(state), world.actions(state)
            chances = self._chances.get(seen) or [1 / len(actions)] * len(actions)
            [choice] = random.choices(range(len(actions)), chances)
            state, answer, passed = world.act(state, actions[choice], turn, random)
            turns.append(Turn(seen, choice, chances, actions[choice], answer))
            if passed is not None:
                return Episode(turns, float(passed))
        return Episode(turns, 0.0)

    def update(
        self, episodes: Sequence[Episode], advantages: Sequence[Sequence[float]], rate: float
    ) -> None:
        changes = _gradient(episodes, advantages)
        norm = math.hypot(*(value for row in changes.values() for value in row))
        scale = min(rate, MAX_CHANGE / norm) if norm else 0.0
        for seen, change in changes.items():
            logits = self._logits.setdefault(seen, [0.0] * len(change))
            logits[:] = [old + scale * value for old, value in zip(logits, change, strict=True)]
            top = max(logits)
            weights = [math.exp(logit - top) for logit in logits]
            total = sum(weights)
            self._chances[seen] = [weight / total for weight in weights]


def _gradient(
    episodes: Sequence[Episode], advantages: Sequence[Sequence[float]]
) -> dict[Hashable, list[float]]:
    """Of the mean over episodes of the sum over steps of advantage times log-probability."""
    totals: dict[Hashable, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    chances = {}
    for episode, values in zip(episodes, advantages, strict=True):
        for turn, value in zip(episode.turns, values, strict=True):
            if value:
                totals[turn.seen][turn.choice] += value / len(episodes)
                chances[turn.seen] = turn.chances
    gradient = {}
    for seen, by_choice in totals.items():
        total = sum(by_choice.values())
        gradient[seen] = [by_choice[n] - total * chance for n, chance in enumerate(chances[seen])]
    return gradient


def train(
    world: Environment, estimator: Estimator, rate: float, seed: int, max_episodes: float
) -> list[float]:
    """The success rate of each group, until the recent groups reach `GOAL`."""
    policy, random, rates = Policy(), Random(seed), []
    while len(rates) * GROUP_SIZE < max_episodes and not reached_goal(rates):
        group = [policy.play(world, random) for _ in range(GROUP_SIZE)]
        policy.update(group, estimator(world, group), rate)
        rates.append(sum(episode.outcome for episode in group) / GROUP_SIZE)
    return rates


def reached_goal(rates: Sequence[float]) -> bool:
    return sum(rates[-WINDOW:]) >= GOAL * WINDOW


def as_record(world: Environment, episode: Episode) -> Record:
    """The native record of an episode: all that the product is shown."""
    messages: list[Record] = [{"role": "user", "content": world.prompt}]
    for number, turn in enumerate(episode.turns):
        if not world.calls_tools:
            messages.append({"role": "assistant", "content": turn.action})
            messages.append({"role": "user", "content": turn.answer})
            continue
        name, _, target = turn.action.partition(" ")
        function = {"name": name, "arguments": json.dumps({"target": target} if target else {})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": turn.answer})
    return {"task_id": "task", "outcome": episode.outcome, "messages": messages}
