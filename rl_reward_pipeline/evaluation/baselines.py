"""Step values that read no text. A scorer has to beat these, and the rules of `process`."""

from collections.abc import Callable, Sequence

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.trajectory import Task, Trajectory

_RESOLUTION = 2**32


def _draw(key: str) -> float:
    return bucket(key, _RESOLUTION, "random baseline") / _RESOLUTION


def _random(run: Trajectory, index: int) -> float:
    """Mostly one draw a run: a mean of separate draws would most often be highest in short runs."""
    return 0.99 * _draw(run.id) + 0.01 * _draw(f"{run.id}:{index}")


def _position(run: Trajectory, index: int) -> float:
    """Earlier is better, so among attempts it prefers the shortest."""
    return 1 / (1 + index)


def _outcome(run: Trajectory, index: int) -> float:
    """The outcome copied to each step; half where it is missing or hidden."""
    return 0.5 if run.succeeded is None else float(run.succeeded)


BASELINES: dict[str, Callable[[Trajectory, int], float]] = {
    "random": _random,
    "position": _position,
    "outcome": _outcome,
}


def baseline_values(name: str, tasks: Sequence[Task]) -> StepValues:
    """The baseline's value, 0 to 1, for every step that was reached."""
    value = BASELINES[name]
    return {
        run.id: [
            None if step.status == "not_reached" else value(run, index)
            for index, step in enumerate(run.steps)
        ]
        for task in tasks
        for run in task
    }
