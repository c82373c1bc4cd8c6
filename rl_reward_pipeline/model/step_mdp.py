"""Agent-R1's view of a run: each step is an action, with a reward, a value and GAE over steps.

Agent-R1 trains a critic. Here the task's other attempts are the critic: a state is worth what
they went on to earn from it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from rl_reward_pipeline.core.group_baseline import finite
from rl_reward_pipeline.core.trajectory import Step, ToolCall, Trajectory
from rl_reward_pipeline.model.settings import AdvantageSettings

State = tuple[tuple[ToolCall, ...], str | None] | None
"""The calls that were last made, with what came back; None before the first step."""


@dataclass(frozen=True, slots=True)
class _Episode:
    states: list[State]  # before each step
    mask: list[bool]
    rewards: list[float]
    outcome: float
    first_returns: dict[State, float]  # from the first visit, so that a loop counts once


def action_mask(run: Trajectory) -> list[bool]:
    """True for each step that the agent wrote and that ran. Only those take credit or discount."""
    return [step.status != "not_reached" and bool(step.text or step.calls) for step in run.steps]


def process_reward(step: Step, reward: float | None, settings: AdvantageSettings) -> float:
    """Costs for each tool call and for a poor step. Never positive, so padding earns nothing."""
    cost = 0.0 if reward is None else settings.poor_step_cost * (1 - reward)
    flagged = any(call.failed for call in step.calls)
    if step.status == "failed" and not flagged:
        cost += settings.failed_call_cost
    for call in step.calls:
        if _malformed(call):
            cost += settings.malformed_call_cost
        elif call.failed:
            cost += settings.failed_call_cost
    return -cost


def generalised_advantages(
    rewards: Sequence[float],
    values: Sequence[float],
    mask: Sequence[bool],
    gamma: float,
    gae_lambda: float,
) -> list[float | None]:
    """GAE (Schulman et al., 2016) over the positions that `mask` keeps; None at the others."""
    found: list[float | None] = [None] * len(rewards)
    next_value = advantage = 0.0
    for index in reversed(range(len(rewards))):
        if mask[index]:
            surprise = finite(rewards[index] + gamma * next_value - values[index])
            found[index] = advantage = finite(surprise + gamma * gae_lambda * advantage)
            next_value = values[index]
    return found


def step_advantages(
    group: Sequence[Trajectory],
    outcomes: Mapping[str, float],
    rewards: Mapping[str, Sequence[float | None]],
    settings: AdvantageSettings,
) -> dict[str, tuple[float | None, ...]]:
    """GAE for two or more attempts at one task, each valued by the others alone."""
    episodes = {run.id: _episode(run, outcomes[run.id], rewards[run.id], settings) for run in group}
    size = len(episodes)
    # Sums are kept as shares of the group, so that no outcome can overflow them.
    outcome_share = sum(episode.outcome / size for episode in episodes.values())
    return_share: dict[State, float] = defaultdict(float)
    visitors: dict[State, int] = defaultdict(int)
    for episode in episodes.values():
        for state, earned in episode.first_returns.items():
            return_share[state] += earned / size
            visitors[state] += 1

    def value(state: State, own: _Episode) -> float:
        """The others' mean return from here, with their mean outcome as one more visit."""
        prior = (outcome_share - own.outcome / size) / (size - 1)
        others = return_share[state] - own.first_returns[state] / size
        return finite((others + prior) / visitors[state] * size)

    found = {}
    for key, own in episodes.items():
        values = [value(state, own) for state in own.states]
        found[key] = tuple(
            generalised_advantages(
                own.rewards, values, own.mask, settings.gamma, settings.gae_lambda
            )
        )
    return found


def _episode(
    run: Trajectory, outcome: float, rewards: Sequence[float | None], settings: AdvantageSettings
) -> _Episode:
    mask = action_mask(run)
    earned = [process_reward(*pair, settings) for pair in zip(run.steps, rewards, strict=True)]
    acted = [index for index, kept in enumerate(mask) if kept]
    if acted:
        earned[acted[-1]] += outcome  # on a masked step it would be lost
    states: list[State] = []
    state: State = None
    for step in run.steps:
        states.append(state)
        if step.calls or step.replies:
            state = (step.calls, "\n".join(reply.content for reply in step.replies) or None)
    first_returns: dict[State, float] = {}
    to_go = 0.0
    for index in reversed(range(len(states))):
        if mask[index]:
            to_go = earned[index] + settings.gamma * to_go
        first_returns[states[index]] = to_go
    return _Episode(states, mask, earned, outcome, first_returns)


def _malformed(call: ToolCall) -> bool:
    """Arguments that set out to be JSON and are not. Some tools take plain text."""
    if not call.arguments.lstrip().startswith("{"):
        return False
    try:
        msgspec.json.decode(call.arguments, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return True
    return False
