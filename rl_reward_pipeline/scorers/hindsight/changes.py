"""Signals about steps that change something. A look-up can be wasted; a change can be wrong."""

import math
from collections.abc import Iterator

from rl_reward_pipeline.plain_text import counted
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import distinct_words, particulars
from rl_reward_pipeline.scorers.moves import Move, clip

_REDONE = 0.6
_MANY_VALUES = 30
_LOOK_AHEAD = 3


def changes(attempt: Attempt) -> Iterator[Finding]:
    made = [at for at, move in enumerate(attempt.moves) if move.writes and not move.error]
    for rank, at in enumerate(made):
        move = attempt.moves[at]
        # Later changes build on the first, so it has the most ways to be the cause.
        yield at, "change", (1 + 1 / (1 + rank)) / 2, ()
        if attempt.run.succeeded:
            continue
        if attempt.run.succeeded is False:
            yield at, "suspect_change", 1 / len(made), (counted(len(made), "change"),)
        if move.call and not move.call.free_form and move.step.kind == "tool_call":
            values = len(particulars(clip(move.key)))
            yield (
                at,
                "intricate_change",
                min(1, math.log1p(values) / math.log(_MANY_VALUES)),
                (values,),
            )
        yield from _aftermath(attempt, at)
    if made:
        yield from _consent(attempt)


def _aftermath(attempt: Attempt, at: int) -> Iterator[Finding]:
    move = attempt.moves[at]
    following = attempt.moves[at + 1 : at + 1 + 10 * _LOOK_AHEAD]
    own = set(distinct_words(clip(move.key)))
    for later in [later for later in following if later.writes][:_LOOK_AHEAD]:
        theirs = set(distinct_words(clip(later.key)))
        if later.error and later.key != move.key and _same_object(move, theirs):
            yield at, "blocks", 1.0, (later.index,)
            return
        if later.key != move.key and len(own & theirs) > _REDONE * len(own | theirs):
            yield at, "redone", 1.0, (later.index,)
            return


def _same_object(move: Move, words: set[str]) -> bool:
    return any(len(word) > 4 and word in words for word in particulars(clip(move.key)))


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
