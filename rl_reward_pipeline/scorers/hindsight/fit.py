"""Adapting the weights to a team's outcomes, with every sign held.

Each task with a success and a failure gives one contrast: the mean signals of its successful
attempts minus those of its failed ones. A contrast within a task cancels the task's difficulty.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt, attempts_at
from rl_reward_pipeline.scorers.hindsight.findings import findings_of
from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup
from rl_reward_pipeline.scorers.hindsight.signals import PRIOR
from rl_reward_pipeline.scorers.hindsight.words import Floats

_COLUMN = {name: column for column, name in enumerate(PRIOR)}
_MOST_CHANGE = math.log(1.5)
_ROUNDS = 60
_PULL = 0.03
_PRIOR_TASKS = 100  # with this many contrasts, the pull to the prior is twice its least
_GOOD_ENOUGH = 0.95


def contrasts_of(
    tasks: Iterable[Task], ignore: Collection[SignalGroup]
) -> Iterator[tuple[Task, Floats]]:
    """Read with the tasks' outcomes hidden, or the signals that use them would give it away."""
    mixed = [task for task in tasks if {True, False} <= {run.succeeded for run in task}]
    hidden = [tuple(run.without_outcome() for run in task) for task in mixed]
    for task, attempts in zip(mixed, attempts_at(hidden), strict=True):
        if (difference := _contrast(task, attempts, ignore)) is not None:
            yield task, difference


def _contrast(
    task: Task, attempts: list[Attempt], ignore: Collection[SignalGroup]
) -> Floats | None:
    outcomes = {run.id: run.succeeded for run in task}
    means: dict[bool | None, list[Floats]] = {True: [], False: [], None: []}
    for attempt, findings in findings_of(attempts, ignore):
        totals = [0.0] * len(_COLUMN)
        for _, name, strength, _ in findings:
            totals[_COLUMN[name]] += strength
        means[outcomes[attempt.run.id]].append(np.array(totals) / len(attempt.steps))
    if not means[True] or not means[False]:
        return None
    difference: Floats = np.mean(means[True], axis=0) - np.mean(means[False], axis=0)
    return difference


def loss(difference: Floats, weights: Mapping[str, float]) -> float:
    """The log loss of calling the attempts with the higher mean value the successful ones."""
    return float(np.logaddexp(0, -difference @ np.array([weights[name] for name in PRIOR])))


def prior_suffices(contrasts: Sequence[Floats]) -> bool:
    """If the prior already orders nearly every task rightly, a fit has nothing to learn from."""
    return bool(np.mean(np.array(contrasts) @ list(PRIOR.values()) > 0) >= _GOOD_ENOUGH)


def fit_weights(contrasts: Sequence[Floats], prior_strength: float) -> dict[str, float]:
    """Each prior weight times a factor between 2/3 and 3/2.

    By gradient descent on the mean of `loss`, plus a pull on the squares of the free numbers.
    """
    prior = np.array(list(PRIOR.values()))
    parts = np.array(contrasts) * prior
    parts /= np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-9)  # each task has the same say
    pull = _PULL * prior_strength * (1 + _PRIOR_TASKS / len(contrasts))
    free = np.zeros_like(prior)
    for _ in range(_ROUNDS):
        factors = _factors(free)
        wrong = 1 / (1 + np.exp(parts @ factors))
        by_factor = -(wrong @ parts) / len(parts)
        slope = by_factor * factors * _MOST_CHANGE * (1 - np.tanh(free) ** 2) + 2 * pull * free
        free -= slope / (2 * pull + 0.25)
    weights = prior * _factors(free)
    return {name: round(weight, 4) for name, weight in zip(PRIOR, weights.tolist(), strict=True)}


def _factors(free: Floats) -> Floats:
    return np.exp(_MOST_CHANGE * np.tanh(free))
