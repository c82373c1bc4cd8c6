"""A task's attempts, each with what is known about its steps before any weighing."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.hindsight.likeness import Likeness, likenesses

_SAME_INTENT = 0.4  # the likeness from which a step counts as another try at an earlier one


@dataclass(frozen=True, slots=True)
class Attempt:
    """A run with at least one step reached. The lists go with `steps`."""

    run: Trajectory
    steps: list[StepFacts]
    likeness: list[Likeness]
    same_call: list[int | None]  # the first earlier step that did the same
    same_result: list[int | None]  # the first earlier step that got the same back
    fresh: list[bool]  # no error, not idle, and no result that the run already had
    rechecks: list[bool]  # an earlier call again, after a change, with a new result


def attempts_of(task: Task) -> list[Attempt]:
    runs = [(run, steps) for run in task if (steps := facts_of(run))]
    if not runs:
        return []
    alike = likenesses([steps for _, steps in runs], [bool(run.succeeded) for run, _ in runs])
    return [_attempt(run, steps, list(islice(alike, len(steps)))) for run, steps in runs]


def _attempt(run: Trajectory, steps: list[StepFacts], likeness: list[Likeness]) -> Attempt:
    same_call = _first_seen(steps, [step.key for step in steps])
    same_result = _first_seen(steps, [step.result for step in steps])
    fresh = list(map(_is_fresh, steps, likeness, same_call, same_result))
    rechecks, last_change = [], -1
    for step, first, is_fresh in zip(steps, same_call, fresh, strict=True):
        rechecks.append(is_fresh and first is not None and last_change > first)
        if step.changes and not step.failed:
            last_change = step.index
    return Attempt(run, steps, likeness, same_call, same_result, fresh, rechecks)


def _is_fresh(
    step: StepFacts, likeness: Likeness, same_call: int | None, same_result: int | None
) -> bool:
    if step.failed or step.idle:
        return False
    if step.result is None or (step.changes and step.structured):
        return same_call is None
    # Different changes are often acknowledged in the same words.
    return same_result is None or (step.changes and likeness.action.earlier < _SAME_INTENT)


def _first_seen(steps: list[StepFacts], keys: Iterable[str | None]) -> list[int | None]:
    first: dict[str | None, int] = {}
    return [
        None if key is None or first.setdefault(key, step.index) == step.index else first[key]
        for step, key in zip(steps, keys, strict=True)
    ]
