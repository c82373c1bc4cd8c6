"""Telling a new attempt at a row from an edit of the last one.

The queue reuses a row for each attempt, so only the stored attempts remember the earlier ones.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.trajectory import RAN_BEFORE, REPEATS_TEXT, Step, Trajectory

FORMAT = "queue"


def attempt_id(task_id: str, number: int) -> str:
    return f"queue-{task_id}-{number}"


def latest_attempt(runs: Iterable[Trajectory], other_queues: Collection[str]) -> Trajectory | None:
    """Attempts belong to a queue unless another claims them, so a changed URL loses none."""
    own = (run for run in runs if run.format == FORMAT and run.details["queue"] not in other_queues)
    return max(own, key=_number, default=None)


def place_attempt(
    run: Trajectory, stored: Sequence[Trajectory], other_queues: Collection[str] = ()
) -> Trajectory:
    """The run under the id of the stored attempt that it continues, else under the next id."""
    last = latest_attempt(stored, other_queues)
    if last and not _is_later_attempt(run, last):
        if run.details["unread"] and not last.details["unread"] and _same_ending(run, last):
            return last  # its file has since gone, or its result has been damaged
        number = _number(last)
    else:
        number = 1 + max((_number(one) for one in stored if one.format == FORMAT), default=0)
    steps = tuple(map(after_earlier_run, run.steps)) if number > 1 else run.steps
    details = run.details | {"attempt": number}
    return replace(run, id=attempt_id(run.task_id, number), steps=steps, details=details)


def after_earlier_run(step: Step) -> Step:
    """Marks an edit that an earlier attempt may have applied already."""
    if step.details.get(REPEATS_TEXT):
        return replace(step, details=step.details | {RAN_BEFORE: True})
    return step


def _number(run: Trajectory) -> int:
    return int(run.details["attempt"])


def _is_later_attempt(run: Trajectory, last: Trajectory) -> bool:
    """An attempt that never ended has nothing to keep, so whatever follows takes its place."""
    if last.details["state"] not in ("completed", "failed"):
        return False
    if run.details["state"] in ("waiting", "running"):
        return True
    times = ("started_at", "completed_at")
    return any(last.details[time] not in (None, run.details[time]) for time in times)


def _same_ending(run: Trajectory, last: Trajectory) -> bool:
    return len({(one.details["state"], one.label == "excluded") for one in (run, last)}) == 1
