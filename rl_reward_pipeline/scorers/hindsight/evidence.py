"""Signals from where a run's names and numbers came from, and what relied on them."""

import re
from collections.abc import Iterator

from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import particulars, words
from rl_reward_pipeline.scorers.moves import Move, clip

_READ = 30_000  # characters of one text
_GIVEN = -1  # in place of a position: the prompt held the word
_SEARCH = re.compile("search|retriev|wiki", re.IGNORECASE)
_IDENTIFIER = 5  # a shorter number may well have been worked out
_CLOSING_MESSAGES = 3


def evidence(attempt: Attempt) -> Iterator[Finding]:
    moves = attempt.moves
    for at, move in enumerate(moves):
        if (
            move.call
            and move.result
            and not (move.error or move.writes)
            and _SEARCH.search(move.call.tool)
        ):
            yield from _search(at, move)
    changes = [at for at, move in enumerate(moves) if move.writes and move.structured]
    if not changes and moves[-1].call:
        return
    shown = _first_shown(attempt)
    relied_on: dict[int, tuple[str, int]] = {}
    for at in changes:
        values = [word for word in particulars(clip(moves[at].key)) if len(word) >= _IDENTIFIER]
        relied_on |= {shown[v]: (v, at) for v in values if _GIVEN < shown.get(v, at) < at}
        if unseen := [value for value in values if shown.get(value, at) >= at]:
            yield at, "ungrounded", 1.0, (repr(unseen[0]),)
    if answer := _final_answer(moves):
        at, claims = answer[0], [word for word in answer[1] if shown.get(word) != _GIVEN]
        relied_on |= {shown[word]: (word, at) for word in claims if shown.get(word, at) < at}
        yield from _answer(moves, at, claims, shown)
    for at, (word, user) in relied_on.items():
        if moves[at].result and attempt.fresh[at]:
            yield at, "supplies", 1.0, (repr(word), moves[user].index)


def _search(at: int, move: Move) -> Iterator[Finding]:
    result = (move.result or "")[:_READ].lower()
    sought = particulars(clip(move.key))
    if not move.empty and (missing := [word for word in sought if word not in result]):
        yield at, "misses", len(missing) / len(sought), (repr(missing[0]),)


def _first_shown(attempt: Attempt) -> dict[str, int]:
    """For each word, the position of the move in answer to which the agent first read it."""
    shown: dict[str, int] = {}
    for at, move in reversed(list(enumerate(attempt.moves))):
        shown.update(dict.fromkeys(words(f"{move.reply} {move.result or ''}"[:_READ]), at))
    for message in attempt.run.context:
        shown.update(dict.fromkeys(words(message.content[:_READ]), _GIVEN))
    return shown


def _final_answer(moves: list[Move]) -> tuple[int, list[str]] | None:
    """The last message that claims something, with the words that make up its claim."""
    for at in range(len(moves) - 1, max(-1, len(moves) - 1 - _CLOSING_MESSAGES), -1):
        if moves[at].call:
            break
        stated = cues.STATED_ANSWER.findall(moves[at].action)
        answer = stated[-1] if stated else moves[at].action
        short = words(answer) if stated and len(answer) < 60 else []
        if claims := particulars(f"is {answer}" if stated else answer) or short:
            return at, [word for word in claims if word not in ("yes", "no")]
    return None


def _answer(
    moves: list[Move], at: int, claims: list[str], shown: dict[str, int]
) -> Iterator[Finding]:
    unseen = [word for word in claims if shown.get(word, at) >= at]
    if unseen and any(move.result for move in moves):
        yield at, "unsupported", len(unseen) / len(claims), (repr(unseen[0]),)
    if any(move.reply for move in moves):
        return  # a dialogue's last words sum up what was done; they are not its product
    open_claims = dict.fromkeys(claims)
    for origin, move in enumerate(moves[: at + 1]):
        said = set(words(move.action))
        if new := [word for word in open_claims if word in said or shown.get(word) == origin]:
            yield origin, "originates", len(new) / len(claims), (repr(new[0]),)
            for word in new:
                del open_claims[word]
