"""Splitting an outcome among the agents that took part, and each agent's record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import fsum, sqrt
from statistics import NormalDist, fmean

import msgspec

from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.model.credit import shares
from rl_reward_pipeline.model.settings import AgentCreditSettings

UNNAMED_AGENT = "(unnamed)"
_Z = NormalDist().inv_cdf(0.975)


class Part(msgspec.Struct, frozen=True, gc=False):
    """What one agent did in one run. A turn is an unbroken stretch of its steps."""

    agent: str
    steps: int  # those with a reward
    step_rewards: float  # summed
    turns: int
    turn_rewards: float  # each turn's mean reward, summed
    blame: float


class Teamwork(msgspec.Struct, frozen=True, gc=False):
    """A run, reduced to what agent credit needs."""

    trajectory_id: str
    task_id: str
    family_id: str
    from_queue: bool
    final_outcome: float | None
    succeeded: bool | None
    agent_at_fault: bool
    parts: tuple[Part, ...]


class AgentShare(msgspec.Struct, frozen=True, gc=False):
    """An agent's part of the outcome of `unit`: a queue family, or one logged run."""

    unit: str
    agent: str
    credit: float


@dataclass(frozen=True, slots=True)
class AgentRecord:
    agent: str
    runs: int  # successes and failures, less those that were no agent's fault
    successes: int
    success_rate: float | None
    low: float | None  # the 95% Wilson interval of the rate
    high: float | None
    credit: float
    blame: float  # how many failures it is expected to have caused
    mean_reward: float | None


@dataclass(slots=True)
class AgentSums:
    """What one agent's record is made from."""

    judged: int = 0
    successes: int = 0
    blame: float = 0.0
    steps: int = 0
    rewards: float = 0.0
    credit: float = 0.0

    def add(self, run: Teamwork, part: Part) -> None:
        self.steps += part.steps
        self.rewards += part.step_rewards
        if run.succeeded or (run.succeeded is False and run.agent_at_fault):
            self.judged += 1
            self.successes += run.succeeded
            self.blame += part.blame


def teamwork(scored: ScoredRun) -> Teamwork:
    run = scored.trajectory
    reached = [row for row in scored.rows if row.status != "not_reached"]
    turns: dict[str, list[list[float]]] = defaultdict(list)
    blame: dict[str, float] = defaultdict(float)
    for agent, stretch in groupby(reached, key=lambda row: row.agent or UNNAMED_AGENT):
        rows = list(stretch)
        blame[agent] += fsum(row.blame or 0.0 for row in rows)
        if rewards := [row.reward for row in rows if row.reward is not None]:
            turns[agent].append(rewards)
    parts = tuple(
        Part(
            agent,
            steps=sum(map(len, turns[agent])),
            step_rewards=fsum(map(fsum, turns[agent])),
            turns=len(turns[agent]),
            turn_rewards=fsum(map(fmean, turns[agent])),
            blame=blame[agent],
        )
        for agent in sorted(blame) or [run.agent or UNNAMED_AGENT]
    )
    return Teamwork(
        run.id,
        run.task_id,
        run.family_id,
        run.scripted,
        run.final_outcome,
        run.succeeded,
        run.agent_at_fault,
        parts,
    )


def split_outcome(
    outcome: float, parts: Sequence[Part], blend: AgentCreditSettings
) -> dict[str, float]:
    """Credits that sum to `outcome`. A loss goes to the poor steps, as a gain to the good."""
    if len(parts) == 1:
        return {parts[0].agent: outcome}
    by_steps: dict[str, float] = defaultdict(float)
    by_turns: dict[str, float] = defaultdict(float)
    for part in parts:
        gain = outcome >= 0
        by_steps[part.agent] += part.step_rewards if gain else part.steps - part.step_rewards
        by_turns[part.agent] += part.turn_rewards if gain else part.turns - part.turn_rewards
    everyone = [True] * len(by_steps)
    individual = shares(list(by_steps.values()), everyone)
    turn = shares(list(by_turns.values()), everyone)
    scale = outcome / (blend.individual + blend.agent + blend.turn)
    even = blend.agent / len(by_steps)
    return {
        agent: scale * (blend.individual * individual[index] + even + blend.turn * turn[index])
        for index, agent in enumerate(by_steps)
    }


def agent_shares(runs: Iterable[Teamwork], blend: AgentCreditSettings) -> Iterator[AgentShare]:
    """`runs` come oldest first. A queue family is judged by the latest attempt at each task."""
    families: dict[str, dict[str, Teamwork]] = defaultdict(dict)
    for run in runs:
        if run.from_queue:
            families[run.family_id][run.task_id] = run
        else:
            yield from _shares_of(run.trajectory_id, run.final_outcome, [run], blend)
    for family_id, latest in families.items():
        worked = [run for run in latest.values() if run.final_outcome is not None]
        yield from _shares_of(family_id, _family_outcome(family_id, worked), worked, blend)


def _family_outcome(family_id: str, worked: Sequence[Teamwork]) -> float | None:
    """The root task's outcome, or until it has one, the mean of the other tasks'."""
    deciding = [run for run in worked if run.task_id == family_id] or worked
    return fmean(run.final_outcome or 0.0 for run in deciding) if deciding else None


def _shares_of(
    unit: str, outcome: float | None, runs: Sequence[Teamwork], blend: AgentCreditSettings
) -> list[AgentShare]:
    if outcome is None:
        return []
    credits = split_outcome(outcome, [part for run in runs for part in run.parts], blend)
    return [AgentShare(unit, agent, credit) for agent, credit in sorted(credits.items())]


def agent_records(agents: Mapping[str, AgentSums]) -> list[AgentRecord]:
    return [_record(agent, agents[agent]) for agent in sorted(agents)]


def _record(agent: str, own: AgentSums) -> AgentRecord:
    low, high = wilson_interval(own.successes, own.judged) if own.judged else (None, None)
    return AgentRecord(
        agent,
        runs=own.judged,
        successes=own.successes,
        success_rate=own.successes / own.judged if own.judged else None,
        low=low,
        high=high,
        credit=own.credit,
        blame=own.blame,
        mean_reward=own.rewards / own.steps if own.steps else None,
    )


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)
