"""Signals from a step's own run, whatever its kind: the result, repetition and the outcome."""

import math
import re
from collections.abc import Iterator

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding

_FULL_RESULT = 2000  # characters, as are the next two
_OPENING = 200
_DOCUMENT = 500
_TROUBLE_WORDS = re.compile(
    "error|exception|fail(?:ed|ure)|invalid|cannot|traceback|timed out|not found|no such file|"
    "permission denied|does(?:n't| not) exist"
)
_TROUBLE = re.compile(
    rf"\b(?<!\b0 )(?<!\bno )(?:{_TROUBLE_WORDS.pattern})\b"
    r"""(?!["']?[:=] ?(?:0|\(?none|null|false|""))"""
)


def results(attempt: Attempt) -> Iterator[Finding]:
    for at, step in enumerate(attempt.steps):
        if step.failed:
            yield at, "error", 1.0, ()
            if _is_fatal(attempt, step):
                yield at, "fatal", 1.0, ()
        elif step.logged.warnings:
            yield at, "flagged", 1.0, ()
        elif step.idle:
            yield at, "idle", 1.0, ()
        elif step.empty:
            yield at, "empty", 1.0, ()
        elif not attempt.fresh[at]:
            continue
        elif step.result is None:
            if step.logged.status == "ok":
                yield at, "confirmed", 1.0, ()
        elif words := _trouble(step):
            yield at, "trouble", 1.0, (repr(words),)
        elif step.changes and step.logged.status == "ok":
            yield at, "went_through", 1.0 if attempt.same_result[at] is None else 0.5, ()
        elif attempt.same_result[at] is None:
            size = math.log1p(min(len(step.result), _FULL_RESULT)) / math.log1p(_FULL_RESULT)
            yield at, "informative", size, ()


def _trouble(step: StepFacts) -> str | None:
    """Words of failure from a call that did not plainly fail. A document may well hold some."""
    result = step.result or ""
    if len(result) > _DOCUMENT and not (step.call and step.call.effect.may_change):
        return None
    opening = result[:_OPENING].lower()
    found = _TROUBLE_WORDS.search(opening) and _TROUBLE.search(opening)  # the first is far quicker
    return found[0] if found and found[0] not in step.key.lower() else None


def _is_fatal(attempt: Attempt, step: StepFacts) -> bool:
    """Whether the record itself says that the run failed at this failed step."""
    run, last = attempt.run, step is attempt.steps[-1]
    stopped = last and (run.error is not None or step.index < len(run.steps) - 1)
    return not run.succeeded and (stopped or run.scripted)


def repetition(attempt: Attempt) -> Iterator[Finding]:
    failed_at: dict[str, int] = {}
    for at, step in enumerate(attempt.steps):
        alike, fresh = attempt.likeness[at], attempt.fresh[at]
        action, result, thought = alike.action, alike.result, alike.thought
        same_call, same_result = attempt.same_call[at], attempt.same_result[at]
        if step.failed:
            failed_at[step.key] = step.index
        elif same_call is not None and fresh and step.key in failed_at and not _trouble(step):
            yield at, "repairs", 1.0, (failed_at.pop(step.key),)
        # Running a check again is how a change is verified, so that is no plain repeat.
        if same_call is not None and not attempt.rechecks[at]:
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
        if thought.earlier:
            yield at, "like_earlier_thought", thought.earlier**2, (thought.earlier_step,)
            yield at, "like_previous_thought", thought.previous**2, ()


def outcome(attempt: Attempt) -> Iterator[Finding]:
    won = attempt.run.succeeded
    busy = [at for at, step in enumerate(attempt.steps) if not step.idle]
    if won is None or not busy:
        return
    for at in busy:
        yield at, "succeeded" if won else "failed", 1.0, ()
    last = busy[-1]
    if won and attempt.fresh[last]:
        yield last, "finishes", 1.0, ()
    elif not won and not attempt.steps[last].call and not _follows_a_good_check(attempt, last):
        yield last, "falls_short", 1.0, ()


def _follows_a_good_check(attempt: Attempt, at: int) -> bool:
    """Then the agent had reason to stop, whatever the outcome turned out to be."""
    return at > 0 and attempt.rechecks[at - 1] and not _trouble(attempt.steps[at - 1])
