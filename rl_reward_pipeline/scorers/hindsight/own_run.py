"""Signals from a step's own run: its result, repetition, progress and the outcome."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from rl_reward_pipeline.core.trajectory import WARNINGS
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import SAME_INTENT, Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import distinct_words, stems
from rl_reward_pipeline.scorers.moves import Move, clip, is_script

_FULL_RESULT = 2000
_RECENT = 5  # steps
_LITERAL = re.compile(r"""(?<!\w)["'`]([^"'`\n]{1,80})["'`]|(?<!\S)(/\S+)|\b(\d\w*)""")
_SHORT_REQUEST = 400  # characters; a longer request is not one that a single step could carry out


def results(attempt: Attempt) -> Iterator[Finding]:
    for at, move in enumerate(attempt.moves):
        if move.error:
            yield at, "error", 1.0, ()
            if move.writes:
                yield at, "failed_change", 1.0 if move.structured else 0.5, ()
            if is_fatal(attempt, move):
                yield at, "fatal", 1.0, ()
        elif move.step.details.get(WARNINGS):
            yield at, "flagged", 1.0, ()
        elif move.idle:
            yield at, "idle", 1.0, ()
        elif move.empty:
            yield at, "empty", 1.0, ()
        elif attempt.fresh[at]:
            if move.result:
                yield at, "informative", _size(move.result), ()
            elif move.reply:
                yield at, "answered", _size(move.reply), ()
            if move.step.status == "ok" and move.result is None:
                yield at, "confirmed", 1.0, ()
            elif move.writes and move.result == "":
                yield at, "went_through", 1.0, ()


def _size(text: str) -> float:
    return math.log1p(min(len(text), _FULL_RESULT)) / math.log1p(_FULL_RESULT)


def is_fatal(attempt: Attempt, move: Move) -> bool:
    """Whether the record itself says that the run failed here."""
    run, last = attempt.run, move is attempt.moves[-1]
    stopped = last and (run.error is not None or move.index < len(run.steps) - 1)
    return move.step.status == "failed" and not run.succeeded and (stopped or is_script(run))


def repetition(attempt: Attempt) -> Iterator[Finding]:
    last_change = -1
    for at, move in enumerate(attempt.moves):
        action, result = attempt.likeness[at].action, attempt.likeness[at].result
        same_call, same_result = attempt.same_call[at], attempt.same_result[at]
        fresh = attempt.fresh[at]
        # Running a check again after a change, with a new result, is how work is verified.
        if same_call is not None and not (fresh and last_change > same_call):
            how = " after the same error" if move.error and same_result is not None else ""
            yield at, "same_call", 1.0, (same_call, how)
        elif action.earlier:
            yield at, "like_earlier_action", action.earlier**2, (action.earlier_step,)
        # Two changes that are acknowledged alike are a repeat only as far as they are alike.
        telling = action.earlier if move.writes and fresh else 1.0
        if same_result is not None:
            yield at, "same_result", telling, ("error" if move.error else "result", same_result)
        elif result.earlier:
            yield at, "like_earlier_result", telling * result.earlier**2, (result.earlier_step,)
        if action.previous:
            yield at, "like_previous_action", action.previous**2, ()
        if result.previous:
            yield at, "like_previous_result", telling * result.previous**2, ()
        if move.writes and not move.error:
            last_change = move.index


def progress(attempt: Attempt) -> Iterator[Finding]:
    request = clip(attempt.run.prompt)
    asked, literals = stems(request), _literals(request)
    for at, move in enumerate(attempt.moves):
        if move.call and literals:
            used = distinct_words(move.action)
            if missing := [word for word in literals if word not in used]:
                yield at, "omits_request", len(missing) / len(literals), (repr(missing[0]),)
        if not attempt.fresh[at]:
            continue
        said = stems(move.action)
        if overlap := len(asked & said):
            yield at, "on_request", overlap / math.sqrt(len(asked) * len(said)), ()
        action = attempt.likeness[at].action
        # A refused change that goes through with other values may be worse for it.
        mended = move.result and not (move.writes and move.structured)
        if mended and action.failed and move.index - action.failed_step <= _RECENT:
            yield at, "repairs", action.failed, (action.failed_step,)


@lru_cache(maxsize=256)
def _literals(request: str) -> tuple[str, ...]:
    """The quoted words, paths and numbers of a short request."""
    found = distinct_words(" ".join(map("".join, _LITERAL.findall(request))))
    return tuple(word for word in found if len(word) > 1) if len(request) <= _SHORT_REQUEST else ()


def errors(attempt: Attempt) -> Iterator[Finding]:
    """An error that the run got past is seldom why it failed."""
    repaired = {
        likeness.action.failed_step: move.index
        for move, likeness in zip(attempt.moves, attempt.likeness, strict=True)
        if not move.error and likeness.action.failed >= SAME_INTENT
    }
    for at, move in enumerate(attempt.moves):
        if move.index in repaired:
            yield at, "recovered", 1.0, (repaired[move.index],)
        elif move.error:
            yield at, "unrepaired", 1.0, ()


def claims_false_success(attempt: Attempt, move: Move) -> bool:
    """A closing message that reports success and gives no answer, in a run that failed."""
    if attempt.run.succeeded is not False or move is not attempt.moves[-1]:
        return False
    said = "" if move.call or move.reply else move.action.lower()
    return bool(cues.CLAIMING_SUCCESS.search(said)) and not cues.STATED_ANSWER.search(said)


def outcome(attempt: Attempt) -> Iterator[Finding]:
    if (won := attempt.run.succeeded) is None:
        return
    busy = [at for at, move in enumerate(attempt.moves) if not move.idle]
    for at in busy:
        yield at, "succeeded" if won else "failed", 1.0, ()
    if busy and claims_false_success(attempt, attempt.moves[busy[-1]]):
        yield busy[-1], "false_claim", 1.0, ()
    elif busy and (attempt.fresh[busy[-1]] or not won):
        yield busy[-1], "finishes" if won else "falls_short", 1.0, ()
