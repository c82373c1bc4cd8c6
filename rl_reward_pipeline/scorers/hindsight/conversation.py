"""Signals from what agents and users say, and from who says it."""

from collections.abc import Iterator

from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import words
from rl_reward_pipeline.scorers.moves import Move, clip

_DIRECTING_SHARE = 0.45
_DIRECTING_TURNS = 3
_RESTATED = 0.8


def conversation(attempt: Attempt) -> Iterator[Finding]:
    moves = attempt.moves
    director = _director(moves)
    dialogue = any(move.reply for move in moves)
    rank = 0
    for at, move in enumerate(moves):
        if move.step.text and cues.PROGRAM_OUTPUT.match(move.step.text) and not move.call:
            yield at, "relays", 1.0, ()
            continue
        if (director and _speaker(move) == director) or (at == 0 and _is_briefing(attempt)):
            yield at, "directs", 1.0, ()
        elif not move.idle and not dialogue:
            yield at, "early", 1 / (1 + rank / 2), ()
            rank += 1
        if move.step.text:
            yield from _wording(at, move)
        if _is_objected_to(moves, at):
            # A report of a change draws the objection, but the change earned it.
            culprit = at - 1 if at and moves[at - 1].writes and not move.call else at
            yield culprit, "objection", 1.0, (move.index,)


def refusals(attempt: Attempt) -> Iterator[Finding]:
    """An agent that works under rules has to say no at times, once it has looked at the facts."""
    run = attempt.run
    if not any(message.role == "system" for message in run.context):
        return
    informed = False
    for at, move in enumerate(attempt.moves):
        informed = informed or (bool(move.result) and not move.error)
        if informed and move.reply and cues.DECLINING.search(move.action.lower()):
            if run.succeeded is False:
                yield at, "refuses", 1.0, ()
            elif attempt.fresh[at]:
                yield at, "holds_to_rules", 1 - attempt.likeness[at].action.earlier ** 2, ()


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


def _speaker(move: Move) -> str:
    """The agent's name, without a note such as "(thinking)" after it."""
    return (move.step.agent or "").partition("(")[0].strip()


def _director(moves: list[Move]) -> str:
    """The agent who opens and takes about every other turn, without acting itself."""
    first = _speaker(moves[0])
    own = [move for move in moves if first and _speaker(move) == first]
    leads = max(_DIRECTING_TURNS, _DIRECTING_SHARE * len(moves)) <= len(own) < len(moves)
    return first if leads and not any(move.call for move in own) else ""


def _is_briefing(attempt: Attempt) -> bool:
    """Whether the first step hands the request on to another agent."""
    first, *rest = attempt.moves[:2]
    if not rest or first.call or _speaker(first) == _speaker(rest[0]):
        return False
    asked = set(words(clip(attempt.run.prompt)))
    return len(asked.intersection(words(first.step.text))) > _RESTATED * len(asked)
