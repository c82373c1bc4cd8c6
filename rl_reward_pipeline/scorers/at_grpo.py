"""AT-GRPO (PettingLLMs): each step against the same agent's same turn in the other attempts.

Upstream compares branches of one state. Logged attempts share only their start, so their turn
groups are an approximation, and every reason gives its group's size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from rl_reward_pipeline.core.group_baseline import (
    baseline_outcomes,
    finite,
    group_advantages,
    has_spread,
    why_left_out,
)
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import StepScore, Task
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores
from rl_reward_pipeline.scorers.process import ProcessScorer, ProcessSettings


class AtGrpoSettings(Settings):
    alpha: float = Field(
        default=1.0, ge=0, le=100, description="The team reward's weight beside the local reward."
    )
    divide_by_std: bool = Field(
        default=True, description="Divide by the sample standard deviation of the group."
    )


@dataclass(frozen=True, slots=True)
class _Turn:
    run_id: str
    step_index: int
    team: float | None
    local: float
    local_reason: str


def mixed_reward(team: float, local: float, alpha: float) -> float:
    return finite(alpha * team + local)


class AtGrpoScorer(Scorer):
    """The team reward is the run's outcome; the local reward is the fixed rules' for the step."""

    name = "at_grpo"
    version = 1
    settings_class = AtGrpoSettings
    settings: AtGrpoSettings

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        scores = ProcessScorer(ProcessSettings(), self.services).score(tasks, ScorerModel())
        for task in tasks:
            for (turn, agent), members in _turn_groups(task, scores).items():
                group = f"turn {turn} of {shorten(agent, 40)}" if agent else f"turn {turn}"
                for member, score in zip(members, self._compare(members, group), strict=True):
                    scores[member.run_id][member.step_index] = score
        return scores

    def _compare(self, members: Sequence[_Turn], group: str) -> list[StepScore]:
        if len(members) == 1:
            return [StepScore.unscored(f"a group of 1: no other attempt has {group}")]
        rewards = [mixed_reward(m.team or 0.0, m.local, self.settings.alpha) for m in members]
        values = group_advantages(rewards, "grpo", divide_by_std=self.settings.divide_by_std)
        place = f"in a group of {len(members):,} at {group}"
        if not has_spread(rewards):
            place += ", with no spread"
        scores = []
        for member, value in zip(members, values, strict=True):
            team = "no team reward" if member.team is None else f"team reward {member.team:.3g}"
            reason = f"{team} and local reward {member.local:.2f} ({member.local_reason}) {place}"
            scores.append(StepScore(value, (1 + math.tanh(value / 2)) / 2, reason))
        return scores


def _turn_groups(task: Task, scores: Scores) -> dict[tuple[int, str | None], list[_Turn]]:
    """Steps by turn and agent. Those of a run that is in no baseline are unscored in `scores`."""
    outcomes = baseline_outcomes(task)
    groups = defaultdict(list)
    for run in task:
        # With no outcome anywhere in the task, local rewards can still be compared.
        if outcomes and run.id not in outcomes:
            scores[run.id] = [StepScore.unscored(why_left_out(run))] * len(run.steps)
        turns_taken: Counter[str | None] = Counter()
        for index, (step, local) in enumerate(zip(run.steps, scores[run.id], strict=True)):
            role = step.agent or run.agent
            if local.scaled is not None:
                turn = _Turn(run.id, index, outcomes.get(run.id), local.scaled, local.reason)
                groups[turns_taken[role], role].append(turn)
            turns_taken[role] += 1
    return groups
