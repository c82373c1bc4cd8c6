"""Asking each scorer for its rewards twice: as the step table has them, and blind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.health import coverage, drift, scaled_values
from rl_reward_pipeline.evaluation.results import Coverage, Drift
from rl_reward_pipeline.evaluation.yardstick import Reading
from rl_reward_pipeline.model.advantage import advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.step_mdp import action_mask, process_reward
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores


@dataclass(frozen=True, slots=True)
class Candidate:
    scorer: Scorer
    model: ScorerModel
    previous: ScorerModel | None = None


@dataclass(frozen=True, slots=True)
class Entrant:
    """A row of the comparison, before it is measured."""

    name: str
    reading: Reading
    coverage: Coverage
    drift: Drift | None = None
    try_again: bool = False

    @classmethod
    def of(cls, name: str, reading: Reading) -> "Entrant":
        return cls(name, reading, coverage(reading.tasks, reading.shown))


def without_outcomes(tasks: Sequence[Task]) -> list[Task]:
    return [tuple(run.without_outcome() for run in task) for task in tasks]


def read_scorer(candidate: Candidate, tasks: Sequence[Task]) -> Entrant:
    """The models are cross-fitted, so hiding a task's outcomes here hides them altogether."""
    scorer = candidate.scorer
    scores = scorer.score(tasks, candidate.model)
    blind = scores  # novelty reads no outcome
    if scorer.measures == "quality":
        blind = scorer.score(without_outcomes(tasks), candidate.model)
    shown, moved = scaled_values(scores), None
    if candidate.previous is not None:
        moved = drift(scaled_values(scorer.score(tasks, candidate.previous)), shown)
    return Entrant(
        scorer.name,
        Reading(tasks, scaled_values(blind), shown),
        coverage(tasks, shown, scores),
        moved,
        _failed_for_now(scores) or _failed_for_now(blind),
    )


def read_step_mdp(rewards: Reading, settings: AdvantageSettings) -> Entrant:
    """Step-level GAE. It needs outcomes, so the blind reading is its process reward alone."""
    settings = settings.model_copy(update={"method": "gae"})
    shown, blind = {}, {}
    for task in rewards.tasks:
        for run_id, found in advantages(task, rewards.shown, settings).items():
            shown[run_id] = [None if v is None else (1 + math.tanh(v)) / 2 for v in found.values]
        for run in task:
            steps = zip(run.steps, rewards.blind[run.id], action_mask(run), strict=True)
            blind[run.id] = [
                math.exp(process_reward(step, reward, settings)) if acted else None
                for step, reward, acted in steps
            ]
    return Entrant.of("gae", Reading(rewards.tasks, blind, shown))


def _failed_for_now(scores: Scores) -> bool:
    return any(score.try_again for steps in scores.values() for score in steps)
