"""Signals from what agents and users say, and from who says it."""

from collections import Counter
from collections.abc import Iterator

from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.moves import Move, clip

_DIRECTING_SHARE = 0.45
_DIRECTING_TURNS = 3


def conversation(attempt: Attempt) -> Iterator[Finding]:
    moves = attempt.moves
    director = _director(moves)
    rank = 0
    for at, move in enumerate(moves):
        if move.step.text and cues.PROGRAM_OUTPUT.match(move.step.text) and not move.call:
            yield at, "relays", 1.0, ()
            continue
        if director is not None and move.step.agent == director:
            yield at, "directs", 1.0, ()
        elif not move.idle:
            yield at, "early", 1 / (1 + rank / 2), ()
            rank += 1
        if move.step.text:
            yield from _wording(at, move)
        if _is_objected_to(moves, at):
            # A report of a change draws the objection, but the change earned it.
            culprit = at - 1 if at and moves[at - 1].writes and not move.call else at
            yield culprit, "objection", 1.0, (move.index,)


def _wording(at: int, move: Move) -> Iterator[Finding]:
    said = move.action.lower()
    if not move.call and cues.GIVING_UP.search(said):
        yield at, "gives_up", 1.0, ()
    if cues.GUESSING.search(said):
        yield at, "guesses", 1.0, ()


def _is_objected_to(moves: list[Move], at: int) -> bool:
    """By the user, or by another agent who speaks next."""
    answer = moves[at].reply
    if not answer and at + 1 < len(moves) and moves[at + 1].step.agent != moves[at].step.agent:
        answer = moves[at + 1].step.text
    return bool(answer and cues.OBJECTION.search(clip(answer).lower()))


def _director(moves: list[Move]) -> str | None:
    """The agent who opens and takes about every other turn, without acting itself."""
    first = moves[0].step.agent
    turns = Counter(move.step.agent for move in moves)
    if first is None or len(turns) < 2 or turns[first] < _DIRECTING_TURNS:
        return None
    acts = any(move.call for move in moves if move.step.agent == first)
    return first if turns[first] >= _DIRECTING_SHARE * len(moves) and not acts else None
