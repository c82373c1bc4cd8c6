"""Telling a new attempt at a row from an edit of the last one.

The queue reuses a row for each attempt, so only the stored attempts remember the earlier ones.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from rl_reward_pipeline.core.trajectory import QueueAttempt, Trajectory, replace_in_step
from rl_reward_pipeline.sources.queue.earlier import after_attempt

_ENDED = ("completed", "failed")
_ZONE_STEP = timedelta(minutes=15)


def attempt_of(run: Trajectory) -> QueueAttempt:
    assert run.queue_attempt is not None, "only for runs that were read from a queue"
    return run.queue_attempt


def attempt_id(task_id: str, number: int) -> str:
    return f"queue-{task_id}-{number}"


def latest_that_ran(runs: Iterable[Trajectory], other_queues: Collection[str]) -> Trajectory | None:
    """An attempt that has not ended gives way to the one before it, whose results a retry needs.

    It stands only if its row shows work that the one before does not, from an attempt never seen.
    """
    attempts = _attempts(runs, other_queues)
    if len(attempts) < 2:
        return attempts[0] if attempts else None
    before, last = attempts[-2:]
    state, started = attempt_of(last).state, attempt_of(last).started_at
    if state in _ENDED or (state == "cancelled" and started is not None):
        return last
    known = after_attempt(
        [replace_in_step(step, landed_earlier="no") for step in last.steps], before.steps
    )
    pairs = zip(last.steps, known, strict=True)
    unseen = any(now.landed_earlier == "yes" != then.landed_earlier for now, then in pairs)
    return last if unseen else before


def place_attempt(
    run: Trajectory, stored: Sequence[Trajectory], other_queues: Collection[str] = ()
) -> Trajectory:
    """The run under the id of the stored attempt that it continues, else under the next id."""
    attempts = _attempts(stored, other_queues)
    steps = run.steps
    if attempts and (
        _only_the_zone_differs(run, attempts[-1])
        or not _is_later_attempt(attempt_of(run), attempt_of(attempts[-1]))
    ):
        last = attempts.pop()
        if attempt_of(run).unread and not attempt_of(last).unread and _same_ending(run, last):
            return last  # its file has since gone, or its result has been damaged
        number = _number(last)
        if last.steps:  # its row may since have lost the leftovers of an attempt never seen
            steps = after_attempt(
                steps, [replace_in_step(s, status="not_reached") for s in last.steps]
            )
    else:
        number = 1 + max((_number(one) for one in stored if one.queue_attempt), default=0)
    for earlier in attempts:
        steps = after_attempt(steps, earlier.steps)
    attempt = replace(attempt_of(run), number=number)
    return replace(run, id=attempt_id(run.task_id, number), steps=steps, queue_attempt=attempt)


def _attempts(runs: Iterable[Trajectory], other_queues: Collection[str]) -> list[Trajectory]:
    """In order. They belong to a queue unless another claims them, so a changed URL loses none."""
    own = (run for run in runs if run.queue_attempt and run.queue_attempt.queue not in other_queues)
    return sorted(own, key=_number)


def _number(run: Trajectory) -> int:
    return attempt_of(run).number


def _is_later_attempt(now: QueueAttempt, last: QueueAttempt) -> bool:
    """An attempt that never started has nothing to keep, so whatever follows takes its place."""
    started_anew = last.started_at not in (None, now.started_at)
    if last.state == "running":  # if it was broken off, any of its steps may have run
        return now.state == "waiting" or started_anew
    if last.state not in _ENDED:
        return False
    if now.state in ("waiting", "running"):
        return True
    return started_anew or last.completed_at not in (None, now.completed_at)


def _only_the_zone_differs(run: Trajectory, last: Trajectory) -> bool:
    now, then = attempt_of(run), attempt_of(last)
    if not then.zone_unsure or not _same_ending(run, last) or run.error != last.error:
        return False
    pairs = (now.started_at, then.started_at), (now.completed_at, then.completed_at)
    shifts = {abs(new - old) if new else timedelta.max for new, old in pairs if old}
    return len(shifts) == 1 and min(shifts) < timedelta(days=1) and not min(shifts) % _ZONE_STEP


def _same_ending(run: Trajectory, last: Trajectory) -> bool:
    return len({(attempt_of(one).state, one.label == "excluded") for one in (run, last)}) == 1
