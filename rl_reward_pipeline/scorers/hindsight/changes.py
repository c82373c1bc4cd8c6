"""Signals about steps that change something. A look-up can be wasted; a change can be wrong."""

import math
from collections.abc import Iterator

from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.own_run import is_fatal
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import distinct_words, particulars
from rl_reward_pipeline.scorers.moves import Move, clip

_REDONE = 0.5  # of their words that two changes share, if one is a second try at the other
_MANY_VALUES = 30


def changes(attempt: Attempt) -> Iterator[Finding]:
    tried = [at for at, move in enumerate(attempt.moves) if move.writes]
    if not tried:
        return
    yield from _consent(attempt)
    if attempt.run.succeeded or any(is_fatal(attempt, move) for move in attempt.moves):
        return
    made = sum(not attempt.moves[at].error for at in tried)
    for rank, at in enumerate(tried):
        move = attempt.moves[at]
        yield at, "change", _stakes(move, rank), ()
        if move.error:
            continue
        if attempt.run.succeeded is False:
            yield (
                at,
                "suspect_change",
                1 / made,
                ("the only change" if made == 1 else f"one of {made} changes",),
            )
        if move.structured and (values := len(particulars(clip(move.key)))):
            strength = min(1.0, math.log(values) / math.log(_MANY_VALUES))
            yield at, "intricate_change", strength, (values,)
    yield from _aftermath(attempt, tried)


def _stakes(move: Move, rank: int) -> float:
    if move.structured:
        # Later changes to the records build on the first, so it has the most ways to be the cause.
        return (1 + 1 / (1 + rank)) / 2
    return 0.25 if move.call and cues.SCRATCH_FILE.search(move.call.subject) else 0.75


def _aftermath(attempt: Attempt, tried: list[int]) -> Iterator[Finding]:
    """What the next change to the same thing says about each change that went through."""
    upcoming: dict[str, int] = {}
    for at in reversed(tried):
        move = attempt.moves[at]
        if not move.call or not move.call.subject:
            continue
        position = upcoming.get(move.call.subject, at)
        upcoming[move.call.subject] = at
        later = attempt.moves[position]
        if move.error or later.key == move.key:
            continue
        own, theirs = (set(distinct_words(clip(each.key))) for each in (move, later))
        if later.error:
            yield at, "blocks", 1.0, (later.index,)
            yield position, "blocked", 1.0, (move.index,)
        elif len(own & theirs) > _REDONE * len(own | theirs):
            yield at, "redone", 1.0, (later.index,)


def _consent(attempt: Attempt) -> Iterator[Finding]:
    """In a dialogue, a change carries out what the last exchange with the user settled."""
    asked: int | None = None
    proposed = False
    for at, move in enumerate(attempt.moves):
        if move.writes and asked is not None:
            if not cues.CONSENT.search(clip(attempt.moves[asked].reply).lower()):
                yield at, "unconfirmed", 1.0, ()
            if not proposed:
                yield asked, "proposal", 1.0, (move.index,)
            proposed = True
        if move.reply:
            asked = at
