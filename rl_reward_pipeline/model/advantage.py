"""`advantage`: how a run, or each of its steps, did against the task's other attempts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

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
from rl_reward_pipeline.model.prime_rloo import prime_advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.step_mdp import step_advantages


@dataclass(frozen=True, slots=True)
class RunAdvantage:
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
        run.id: _for_every_step(run, None, why_left_out(run))
        for run in task
        if run.id not in outcomes
    }
    if len(group) == 1:
        reason = "a group of one: no other attempt at this task has an outcome to compare with"
        return found | {group[0].id: _for_every_step(group[0], None, reason)}
    if not group:
        return found
    if settings.method == "gae" or settings.method == "prime":
        by_step = (
            step_advantages(group, outcomes, rewards, settings)
            if settings.method == "gae"
            else prime_advantages(group, outcomes, rewards, settings.gamma)
        )
        reason = f"each step's return against {counted(len(group) - 1, 'other attempt')}"
        return found | {key: RunAdvantage(values, reason) for key, values in by_step.items()}
    totals = list(outcomes.values())
    values = group_advantages(totals, settings.method, divide_by_std=settings.divide_by_std)
    spread, mean = has_spread(totals), sum(total / len(totals) for total in totals)
    for run, total, value in zip(group, totals, values, strict=True):
        reason = (
            f"outcome {total:.3g} against a mean of {mean:.3g} over {len(group):,} attempts"
            if spread
            else f"no spread: all {len(group):,} attempts have the outcome {total:.3g}"
        )
        reason = (
            f"counted below a failure, since it cheated: {reason}" if run.id in cheats else reason
        )
        found[run.id] = _for_every_step(run, value, reason)
    return found


def _for_every_step(run: Trajectory, value: float | None, reason: str) -> RunAdvantage:
    values = tuple(None if step.status == "not_reached" else value for step in run.steps)
    return RunAdvantage(values, reason)
