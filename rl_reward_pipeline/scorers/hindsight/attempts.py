"""A task's attempts, each with what is known about its steps before any weighing."""

from collections.abc import Iterator, Sequence
from itertools import islice, tee

import msgspec

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.hindsight.likeness import Likeness, likenesses

_SAME_INTENT = 0.4  # the likeness from which a step counts as another try at an earlier one


class Attempt(msgspec.Struct, frozen=True):
    """A run with at least one step reached. The lists go with `steps`."""

    run: Trajectory
    steps: list[StepFacts]
    likeness: list[Likeness]
    same_call: list[int | None]  # the first earlier step that did the same
    same_result: list[int | None]  # the first earlier step that got the same back
    fresh: list[bool]  # no error, not idle, and no result that the run already had
    rechecks: list[bool]  # an earlier call again, after a change, with a new result


def attempts_at(tasks: Sequence[Task]) -> Iterator[list[Attempt]]:
    """A list for each task."""
    ahead, reached = tee([(run, own) for run in task if (own := facts_of(run))] for task in tasks)
    alike = likenesses(ahead)
    for runs in reached:
        yield [_attempt(run, steps, list(islice(alike, len(steps)))) for run, steps in runs]


def _attempt(run: Trajectory, steps: list[StepFacts], likeness: list[Likeness]) -> Attempt:
    attempt = Attempt(run, steps, likeness, [], [], [], [])
    calls: dict[str, int] = {}
    results: dict[str | None, int] = {}
    last_change = -1
    for step, alike in zip(steps, likeness, strict=True):
        same_call, same_result = calls.get(step.key), results.get(step.result)
        fresh = _is_fresh(step, alike, same_call, same_result)
        attempt.same_call.append(same_call)
        attempt.same_result.append(same_result)
        attempt.fresh.append(fresh)
        attempt.rechecks.append(fresh and same_call is not None and last_change > same_call)
        if same_call is None:
            calls[step.key] = step.index
        if same_result is None and step.result is not None:
            results[step.result] = step.index
        if step.changes and not step.failed:
            last_change = step.index
    return attempt


def _is_fresh(
    step: StepFacts, likeness: Likeness, same_call: int | None, same_result: int | None
) -> bool:
    if step.failed or step.idle:
        return False
    if step.result is None or (step.changes and step.structured):
        return same_call is None
    # Different changes are often acknowledged in the same words.
    return same_result is None or (step.changes and likeness.action.earlier < _SAME_INTENT)
