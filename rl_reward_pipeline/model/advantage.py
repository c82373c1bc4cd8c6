"""`advantage`: how a run, or each of its steps, did against the task's other attempts."""

from collections.abc import Collection, Mapping, Sequence

import msgspec

from rl_reward_pipeline.core.group_baseline import (
    baseline_outcomes,
    group_advantages,
    has_spread,
    why_left_out,
)
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.diagnosis.cheating.conduct import conduct_of
from rl_reward_pipeline.model.fair_play import unpaid
from rl_reward_pipeline.model.graph_advantage import graph_advantages
from rl_reward_pipeline.model.prime_rloo import prime_advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.step_mdp import step_advantages


class RunAdvantage(msgspec.Struct, frozen=True):
    values: tuple[float | None, ...]  # one for each step
    reason: str


def advantages(
    task: Task,
    rewards: Mapping[str, Sequence[float | None]],
    settings: AdvantageSettings,
    cheats: Collection[str] | None = None,
) -> dict[str, RunAdvantage]:
    """By trajectory id. Each attempt counts once in the baseline, however long it is."""
    if cheats is None:
        cheats = [run.id for run in task if conduct_of(run).flags]
    outcomes = unpaid(baseline_outcomes(task), cheats)
    group = [run for run in task if run.id in outcomes]
    found = {
        run.id: RunAdvantage(_for_every_step(run, None), why_left_out(run))
        for run in task
        if run.id not in outcomes
    }
    if len(group) == 1:
        reason = "a group of one: no other attempt at this task has an outcome to compare with"
        return found | {group[0].id: RunAdvantage(_for_every_step(group[0], None), reason)}
    if not group:
        return found
    values = _values(group, outcomes, rewards, settings)
    reasons = _reasons(group, outcomes, settings)
    if settings.method == "graph" and (failures := _honest_failures(group, outcomes, cheats)):
        # Beside a cheat they would count as winners, and the one that gave up soonest as the best.
        alone = {run.id: outcomes[run.id] for run in failures}
        values |= graph_advantages(failures, alone)
        reasons |= _reasons(failures, alone, settings)
    for run in group:
        own, reason = values[run.id], reasons[run.id]
        if run.id in cheats:
            reason = f"counted below a failure, since it cheated: {reason}"
            if settings.method == "graph":  # nor is it paid for the progress that it made
                own = tuple(value and min(value, 0.0) for value in own)
        found[run.id] = RunAdvantage(own, reason)
    return found


def _honest_failures(
    group: Sequence[Trajectory], outcomes: Mapping[str, float], cheats: Collection[str]
) -> list[Trajectory]:
    """The rest of a group with cheats, if they are several and all failed alike."""
    honest = [run for run in group if run.id not in cheats]
    if not 1 < len(honest) < len(group) or any(run.succeeded for run in honest):
        return []
    return [] if has_spread([outcomes[run.id] for run in honest]) else honest


def _values(
    group: Sequence[Trajectory],
    outcomes: Mapping[str, float],
    rewards: Mapping[str, Sequence[float | None]],
    settings: AdvantageSettings,
) -> dict[str, tuple[float | None, ...]]:
    if settings.method == "graph":
        return graph_advantages(group, outcomes)
    if settings.method == "gae":
        return step_advantages(group, outcomes, rewards, settings)
    if settings.method == "prime":
        return prime_advantages(group, outcomes, rewards, settings.gamma)
    totals = [outcomes[run.id] for run in group]
    values = group_advantages(totals, settings.method, divide_by_std=settings.divide_by_std)
    return {run.id: _for_every_step(run, value) for run, value in zip(group, values, strict=True)}


def _reasons(
    group: Sequence[Trajectory], outcomes: Mapping[str, float], settings: AdvantageSettings
) -> dict[str, str]:
    count, totals, by_state = len(group), list(outcomes.values()), settings.method == "graph"
    if settings.reads_rewards:
        others = counted(count - 1, "other attempt")
        return dict.fromkeys(outcomes, f"each step's return against {others}")
    if not has_spread(totals):
        reason = f"no spread: all {count:,} attempts have the outcome {totals[0]:.3g}"
        if by_state:
            measure = "waste" if all(run.succeeded for run in group) else "progress"
            reason += f", so steps from one state are compared by {measure}"
        return dict.fromkeys(outcomes, reason)
    against = f"a mean of {sum(total / count for total in totals):.3g} over {count:,} attempts"
    if by_state:
        against += ", and each step against the others from its state"
    return {key: f"outcome {total:.3g} against {against}" for key, total in outcomes.items()}


def _for_every_step(run: Trajectory, value: float | None) -> tuple[float | None, ...]:
    return tuple(None if step.status == "not_reached" else value for step in run.steps)
