"""Signals from a step's own run: its result, repetition, progress and the outcome."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.core.words import distinct_words, stems
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding

_FULL_RESULT = 2000
_RECENT = 5  # steps
_LITERAL = re.compile(r"""(?<!\w)["'`]([^"'`\n]{1,80})["'`]|(?<!\S)(/\S+)|\b(\d\w*)""")
_SHORT_REQUEST = 400  # characters; a longer request is not one that a single step could carry out


def results(attempt: Attempt) -> Iterator[Finding]:
    for at, step in enumerate(attempt.steps):
        if step.failed:
            yield at, "error", 1.0, ()
            if step.changes:
                yield at, "failed_change", 1.0 if step.structured else 0.5, ()
            if is_fatal(attempt, step):
                yield at, "fatal", 1.0, ()
        elif step.logged.warnings:
            yield at, "flagged", 1.0, ()
        elif step.idle:
            yield at, "idle", 1.0, ()
        elif step.empty:
            yield at, "empty", 1.0, ()
        elif attempt.fresh[at]:
            if step.result:
                yield at, "informative", _size(step.result), ()
            elif step.reply:
                yield at, "answered", _size(step.reply), ()
            if step.logged.status == "ok" and step.result is None:
                yield at, "confirmed", 1.0, ()
            elif step.changes and step.result == "":
                yield at, "went_through", 1.0, ()


def _size(text: str) -> float:
    return math.log1p(min(len(text), _FULL_RESULT)) / math.log1p(_FULL_RESULT)


def is_fatal(attempt: Attempt, step: StepFacts) -> bool:
    """Whether the record itself says that the run failed here."""
    run, last = attempt.run, step is attempt.steps[-1]
    stopped = last and (run.error is not None or step.index < len(run.steps) - 1)
    return step.logged.status == "failed" and not run.succeeded and (stopped or run.scripted)


def repetition(attempt: Attempt) -> Iterator[Finding]:
    last_change = -1
    for at, step in enumerate(attempt.steps):
        action, result = attempt.likeness[at].action, attempt.likeness[at].result
        same_call, same_result = attempt.same_call[at], attempt.same_result[at]
        fresh = attempt.fresh[at]
        # Running a check again after a change, with a new result, is how work is verified.
        if same_call is not None and not (fresh and last_change > same_call):
            how = " after the same error" if step.failed and same_result is not None else ""
            yield at, "same_call", 1.0, (same_call, how)
        elif action.earlier:
            yield at, "like_earlier_action", action.earlier**2, (action.earlier_step,)
        # Two changes that are acknowledged alike are a repeat only as far as they are alike.
        telling = action.earlier if step.changes and fresh else 1.0
        if same_result is not None:
            yield at, "same_result", telling, ("error" if step.failed else "result", same_result)
        elif result.earlier:
            yield at, "like_earlier_result", telling * result.earlier**2, (result.earlier_step,)
        if action.previous:
            yield at, "like_previous_action", action.previous**2, ()
        if result.previous:
            yield at, "like_previous_result", telling * result.previous**2, ()
        if step.changes and not step.failed:
            last_change = step.index


def progress(attempt: Attempt) -> Iterator[Finding]:
    request = clip(attempt.run.prompt)
    asked, literals = stems(request), _literals(request)
    for at, step in enumerate(attempt.steps):
        if step.call and literals:
            used = distinct_words(step.action)
            if missing := [word for word in literals if word not in used]:
                yield at, "omits_request", len(missing) / len(literals), (repr(missing[0]),)
        if not attempt.fresh[at]:
            continue
        said = stems(step.action)
        if overlap := len(asked & said):
            yield at, "on_request", overlap / math.sqrt(len(asked) * len(said)), ()
        action = attempt.likeness[at].action
        # A refused change that goes through with other values may be worse for it.
        mended = step.result and not (step.changes and step.structured)
        if mended and action.failed and step.index - action.failed_step <= _RECENT:
            yield at, "repairs", action.failed, (action.failed_step,)


@lru_cache(maxsize=256)
def _literals(request: str) -> tuple[str, ...]:
    """The quoted words, paths and numbers of a short request."""
    found = distinct_words(" ".join(map("".join, _LITERAL.findall(request))))
    return tuple(word for word in found if len(word) > 1) if len(request) <= _SHORT_REQUEST else ()


def claims_false_success(attempt: Attempt, step: StepFacts) -> bool:
    """A closing message that reports success and gives no answer, in a run that failed."""
    if attempt.run.succeeded is not False or step is not attempt.steps[-1]:
        return False
    said = "" if step.call or step.reply else step.action.lower()
    return bool(cues.CLAIMING_SUCCESS.search(said)) and not cues.STATED_ANSWER.search(said)


def outcome(attempt: Attempt) -> Iterator[Finding]:
    if (won := attempt.run.succeeded) is None:
        return
    busy = [at for at, step in enumerate(attempt.steps) if not step.idle]
    for at in busy:
        yield at, "succeeded" if won else "failed", 1.0, ()
    if busy and claims_false_success(attempt, attempt.steps[busy[-1]]):
        yield busy[-1], "false_claim", 1.0, ()
    elif busy and (attempt.fresh[busy[-1]] or not won):
        yield busy[-1], "finishes" if won else "falls_short", 1.0, ()
