"""Telling a new attempt at a row from an edit of the last one.

The queue reuses a row for each attempt, so only the stored attempts remember the earlier ones.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.trajectory import QueueAttempt, Step, Trajectory


def attempt_of(run: Trajectory) -> QueueAttempt:
    assert run.queue_attempt is not None, "only for runs that were read from a queue"
    return run.queue_attempt


def attempt_id(task_id: str, number: int) -> str:
    return f"queue-{task_id}-{number}"


def latest_attempt(runs: Iterable[Trajectory], other_queues: Collection[str]) -> Trajectory | None:
    """Attempts belong to a queue unless another claims them, so a changed URL loses none."""
    own = (run for run in runs if run.queue_attempt and run.queue_attempt.queue not in other_queues)
    return max(own, key=_number, default=None)


def place_attempt(
    run: Trajectory, stored: Sequence[Trajectory], other_queues: Collection[str] = ()
) -> Trajectory:
    """The run under the id of the stored attempt that it continues, else under the next id."""
    last = latest_attempt(stored, other_queues)
    if last and not _is_later_attempt(attempt_of(run), attempt_of(last)):
        if attempt_of(run).unread and not attempt_of(last).unread and _same_ending(run, last):
            return last  # its file has since gone, or its result has been damaged
        number = _number(last)
    else:
        number = 1 + max((_number(one) for one in stored if one.queue_attempt), default=0)
    steps = tuple(map(after_earlier_run, run.steps)) if number > 1 else run.steps
    attempt = replace(attempt_of(run), number=number)
    return replace(run, id=attempt_id(run.task_id, number), steps=steps, queue_attempt=attempt)


def after_earlier_run(step: Step) -> Step:
    return replace(step, ran_before=True)


def _number(run: Trajectory) -> int:
    return attempt_of(run).number


def _is_later_attempt(now: QueueAttempt, last: QueueAttempt) -> bool:
    """An attempt that never ended has nothing to keep, so whatever follows takes its place."""
    if last.state not in ("completed", "failed"):
        return False
    if now.state in ("waiting", "running"):
        return True
    started_anew = last.started_at not in (None, now.started_at)
    return started_anew or last.completed_at not in (None, now.completed_at)


def _same_ending(run: Trajectory, last: Trajectory) -> bool:
    return len({(attempt_of(one).state, one.label == "excluded") for one in (run, last)}) == 1
