"""Step values that read no text. A scorer has to beat these, and the rules of `process`."""

from collections.abc import Callable, Sequence

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.trajectory import Task, Trajectory

_RESOLUTION = 2**32


def _draw(key: str) -> float:
    return bucket(key, _RESOLUTION, "random baseline") / _RESOLUTION


def _random(run: Trajectory) -> list[float]:
    """Mostly one draw a run: a mean of separate draws would most often be highest in short runs."""
    own = 0.99 * _draw(run.id)
    return [own + 0.01 * _draw(f"{run.id}:{index}") for index in range(len(run.steps))]


def _position(run: Trajectory) -> list[float]:
    """Earlier is better, so among attempts it prefers the shortest."""
    return [1 / (1 + index) for index in range(len(run.steps))]


def _outcome(run: Trajectory) -> list[float]:
    """The outcome copied to each step; half where it is missing or hidden."""
    return [0.5 if run.succeeded is None else float(run.succeeded)] * len(run.steps)


BASELINES: dict[str, Callable[[Trajectory], list[float]]] = {
    "random": _random,
    "position": _position,
    "outcome": _outcome,
}


def baseline_values(name: str, tasks: Sequence[Task]) -> StepValues:
    """The baseline's value, 0 to 1, for every step that was reached."""
    return {
        run.id: [
            None if step.status == "not_reached" else value
            for step, value in zip(run.steps, BASELINES[name](run), strict=True)
        ]
        for task in tasks
        for run in task
    }
