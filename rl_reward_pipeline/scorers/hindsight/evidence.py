"""Signals from where a run's names and numbers came from, and what relied on them."""

import re
from collections.abc import Iterator

from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.core.words import particulars, words
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding

_READ = 30_000  # characters of one text
_GIVEN = -1  # in place of a position: the prompt held the word
_SEARCH = re.compile("search|retriev|wiki", re.IGNORECASE)
_IDENTIFIER = 5  # a shorter number may well have been worked out
_CLOSING_MESSAGES = 3


def evidence(attempt: Attempt) -> Iterator[Finding]:
    steps = attempt.steps
    for at, step in enumerate(steps):
        if (
            step.call
            and step.result
            and not (step.failed or step.changes)
            and _SEARCH.search(step.call.tool)
        ):
            yield from _search(at, step)
    changes = [at for at, step in enumerate(steps) if step.changes and step.structured]
    if not changes and steps[-1].call:
        return
    shown = _first_shown(attempt)
    relied_on: dict[int, tuple[str, int]] = {}
    for at in changes:
        values = [word for word in particulars(clip(steps[at].key)) if len(word) >= _IDENTIFIER]
        relied_on |= {shown[v]: (v, at) for v in values if _GIVEN < shown.get(v, at) < at}
        if unseen := [value for value in values if shown.get(value, at) >= at]:
            yield at, "ungrounded", 1.0, (repr(unseen[0]),)
    if answer := _final_answer(steps):
        at, claims = answer[0], [word for word in answer[1] if shown.get(word) != _GIVEN]
        relied_on |= {shown[word]: (word, at) for word in claims if shown.get(word, at) < at}
        yield from _answer(steps, at, claims, shown)
    for at, (word, user) in relied_on.items():
        if steps[at].result and attempt.fresh[at]:
            yield at, "supplies", 1.0, (repr(word), steps[user].index)


def _search(at: int, step: StepFacts) -> Iterator[Finding]:
    result = (step.result or "")[:_READ].lower()
    sought = particulars(clip(step.key))
    if not step.empty and (missing := [word for word in sought if word not in result]):
        yield at, "misses", len(missing) / len(sought), (repr(missing[0]),)


def _first_shown(attempt: Attempt) -> dict[str, int]:
    """For each word, the position of the step in answer to which the agent first read it."""
    shown: dict[str, int] = {}
    for at, step in reversed(list(enumerate(attempt.steps))):
        shown.update(dict.fromkeys(words(f"{step.reply} {step.result or ''}"[:_READ]), at))
    for message in attempt.run.context:
        shown.update(dict.fromkeys(words(message.content[:_READ]), _GIVEN))
    return shown


def _final_answer(steps: list[StepFacts]) -> tuple[int, list[str]] | None:
    """The last message that claims something, with the words that make up its claim."""
    for at in range(len(steps) - 1, max(-1, len(steps) - 1 - _CLOSING_MESSAGES), -1):
        if steps[at].call:
            break
        stated = cues.STATED_ANSWER.findall(steps[at].action)
        answer = stated[-1] if stated else steps[at].action
        short = words(answer) if stated and len(answer) < 60 else []
        if claims := particulars(f"is {answer}" if stated else answer) or short:
            return at, [word for word in claims if word not in ("yes", "no")]
    return None


def _answer(
    steps: list[StepFacts], at: int, claims: list[str], shown: dict[str, int]
) -> Iterator[Finding]:
    unseen = [word for word in claims if shown.get(word, at) >= at]
    if unseen and any(step.result for step in steps):
        yield at, "unsupported", len(unseen) / len(claims), (repr(unseen[0]),)
