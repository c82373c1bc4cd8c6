"""A task's attempts, each with what is known about its steps before any weighing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.hindsight.likeness import Likeness, likenesses
from rl_reward_pipeline.scorers.moves import Move, moves_of

SAME_INTENT = 0.4
"""The likeness from which a step counts as another try at an earlier one."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """A run with at least one step reached. The lists go with `moves`."""

    run: Trajectory
    moves: list[Move]
    likeness: list[Likeness]
    same_call: list[int | None]  # the first earlier step that did the same
    same_result: list[int | None]  # the first earlier step that got the same back
    fresh: list[bool]  # no error, not idle, and no result that the run already had
    made: frozenset[str]  # the calls that went through


def attempts_of(task: Task) -> list[Attempt]:
    runs = [(run, moves) for run in task if (moves := moves_of(run))]
    if not runs:
        return []
    alike = likenesses([moves for _, moves in runs], [bool(run.succeeded) for run, _ in runs])
    return [_attempt(run, moves, list(islice(alike, len(moves)))) for run, moves in runs]


def _attempt(run: Trajectory, moves: list[Move], likeness: list[Likeness]) -> Attempt:
    same_call = _first_seen(moves, (move.key for move in moves))
    same_result = _first_seen(moves, (move.result for move in moves))
    fresh = list(map(_is_fresh, moves, likeness, same_call, same_result))
    made = frozenset(move.key for move in moves if move.call and not move.error)
    return Attempt(run, moves, likeness, same_call, same_result, fresh, made)


def _is_fresh(
    move: Move, likeness: Likeness, same_call: int | None, same_result: int | None
) -> bool:
    if move.error or move.idle:
        return False
    if move.result is None or (move.writes and move.structured):
        return same_call is None
    # Different changes are often acknowledged in the same words.
    return same_result is None or (move.writes and likeness.action.earlier < SAME_INTENT)


def _first_seen(moves: list[Move], keys: Iterable[str | None]) -> list[int | None]:
    first: dict[str | None, int] = {}
    return [
        None if key is None or first.setdefault(key, move.index) == move.index else first[key]
        for move, key in zip(moves, keys, strict=True)
    ]


class Tally:
    """How many of some attempts made each call."""

    def __init__(self, attempts: list[Attempt]) -> None:
        self._ids = {attempt.run.id for attempt in attempts}
        self._calls = Counter(key for attempt in attempts for key in attempt.made)

    def others(self, attempt: Attempt) -> int:
        return len(self._ids) - (attempt.run.id in self._ids)

    def others_making(self, attempt: Attempt, key: str) -> int:
        return self._calls[key] - (key in attempt.made and attempt.run.id in self._ids)
