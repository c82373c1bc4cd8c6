"""Asking each scorer for its rewards twice: as the step table has them, and blind."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.baselines import baseline_values
from rl_reward_pipeline.evaluation.health import coverage, drift, gap_reasons
from rl_reward_pipeline.evaluation.memo import Memo
from rl_reward_pipeline.evaluation.results import Coverage, Drift
from rl_reward_pipeline.evaluation.yardstick import Reading
from rl_reward_pipeline.model.advantage import advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.step_mdp import action_mask, process_reward
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores

TaskValues = list[list[float | None]]
"""For each attempt at a task, a value for each step."""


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


class _TaskReading(msgspec.Struct, array_like=True):
    shown: TaskValues
    blind: TaskValues | None  # None if it is the same
    previous: TaskValues  # empty without a previous model
    gaps: list[str]
    try_again: bool


def by_run(tasks: Sequence[Task], values: Iterable[TaskValues]) -> StepValues:
    return {
        run.id: steps
        for task, own in zip(tasks, values, strict=True)
        for run, steps in zip(task, own, strict=True)
    }


def without_outcomes(tasks: Sequence[Task]) -> list[Task]:
    return [tuple(run.without_outcome() for run in task) for task in tasks]


def read_scorer(candidate: Candidate, tasks: Sequence[Task], memo: Memo) -> Entrant:
    name, read = candidate.scorer.name, partial(_read, candidate)
    found = memo.each(("scorer", name), tasks, _TaskReading, read, lambda one: not one.try_again)
    shown, moved = by_run(tasks, (one.shown for one in found)), None
    if candidate.previous is not None:
        moved = drift(by_run(tasks, (one.previous for one in found)), shown)
    return Entrant(
        name,
        Reading(tasks, by_run(tasks, (one.blind or one.shown for one in found)), shown),
        coverage(tasks, shown, (reason for one in found for reason in one.gaps)),
        moved,
        any(one.try_again for one in found),
    )


def _read(candidate: Candidate, tasks: Sequence[Task]) -> list[_TaskReading]:
    """The models are cross-fitted, so hiding a task's outcomes here hides them altogether."""
    scorer = candidate.scorer
    scores = blind = scorer.score(tasks, candidate.model)
    if scorer.measures == "quality":  # novelty reads no outcome
        blind = scorer.score(without_outcomes(tasks), candidate.model)
    previous = scorer.score(tasks, candidate.previous) if candidate.previous else None
    found = []
    for task in tasks:
        shown, hidden = _values(task, scores), _values(task, blind)
        earlier = _values(task, previous) if previous else []
        again = _failed_for_now(task, scores) or _failed_for_now(task, blind)
        gaps = gap_reasons(task, scores)
        found.append(_TaskReading(shown, None if hidden == shown else hidden, earlier, gaps, again))
    return found


def _values(task: Task, scores: Scores) -> TaskValues:
    return [[score.scaled for score in scores[run.id]] for run in task]


def read_baseline(name: str, tasks: Sequence[Task]) -> Entrant:
    shown = baseline_values(name, tasks)
    blind = baseline_values(name, without_outcomes(tasks)) if name == "outcome" else shown
    return Entrant.of(name, Reading(tasks, blind, shown))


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


def _failed_for_now(task: Task, scores: Scores) -> bool:
    return any(score.try_again for run in task for score in scores[run.id])
