"""The measures of the quality benchmark, for any scorer or baseline."""

from collections.abc import Callable, Collection, Sequence

from benchmarks.datasets import DataSet
from rl_reward_pipeline.core.metrics import (
    Estimate,
    StepValues,
    best_of_n,
    matched_auroc,
)
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.baselines import baseline_values
from rl_reward_pipeline.evaluation.readings import read_step_mdp
from rl_reward_pipeline.evaluation.yardstick import Reading
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.scorers.base import Scorer

Figures = dict[str, Estimate]


Rater = Callable[[Sequence[Task]], Callable[[Sequence[Task]], StepValues]]
"""Given a history to learn from, a function that rates tasks."""


def scorer_rater(scorer: Scorer) -> Rater:
    def learn(history: Sequence[Task]) -> Callable[[Sequence[Task]], StepValues]:
        model = scorer.train(history)

        def rate(tasks: Sequence[Task]) -> StepValues:
            scores = scorer.score(tasks, model)
            return {key: [score.scaled for score in own] for key, own in scores.items()}

        return rate

    return learn


def baseline_rater(name: str) -> Rater:
    return lambda history: lambda tasks: baseline_values(name, tasks)


def step_mdp_rater(rewarder: Rater) -> Rater:
    """Step-level GAE on another rater's rewards; with outcomes hidden, its process reward."""

    def learn(history: Sequence[Task]) -> Callable[[Sequence[Task]], StepValues]:
        reward = rewarder(history)

        def rate(tasks: Sequence[Task]) -> StepValues:
            rewards = reward(tasks)
            found = read_step_mdp(Reading(tasks, rewards, rewards), AdvantageSettings()).reading
            hidden = all(run.outcome is None for task in tasks for run in task)
            return found.blind if hidden else found.shown

        return rate

    return learn


def _rewards_alone(rater: Rater, tasks: Sequence[Task]) -> StepValues:
    """One attempt of each task at a time, with the others out of the input altogether."""
    rewards: dict[str, Sequence[float | None]] = {}
    for attempt in range(max(map(len, tasks))):
        chosen: list[Task] = [(task[attempt],) for task in tasks if attempt < len(task)]
        rewards.update(rater(chosen)(chosen))
    return rewards


def measure(rater: Rater, data: DataSet, tasks: Sequence[Task], wanted: Collection[str]) -> Figures:
    """The wanted measures that this set allows."""
    rate = rater(tasks)
    figures = {}
    if data.labels and "auroc" in wanted:
        figures["auroc"] = matched_auroc(tasks, rate(tasks), data.labels, data.matching)
    if data.labels and "alone" in wanted:
        alone = _rewards_alone(rater, tasks)
        figures["alone"] = matched_auroc(tasks, alone, data.labels, data.matching)
    if "best_of_n" in wanted and any(len(task) > 1 for task in tasks):
        # The model is cross-fitted, so hiding a task's outcomes here hides them altogether.
        hidden = [tuple(run.without_outcome() for run in task) for task in tasks]
        figures["best_of_n"] = best_of_n(tasks, rate(hidden))
    return {key: estimate for key, estimate in figures.items() if estimate is not None}
