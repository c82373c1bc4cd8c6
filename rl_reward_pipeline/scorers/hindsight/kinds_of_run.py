"""Signals that hold for one kind of run only. What a run does says which kind it is."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import distinct_words, particulars, stems, words
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding

_SHORT_REQUEST = 400  # characters
_SHORT_RUN = 20  # steps
_RECENT = 5  # steps
_LITERAL = re.compile(r"""(?<!\w)["'`]([^"'`\n]{1,80})["'`]|(?<!\S)(/\S+)|\b(\d\w*)""")
_SHORT_ANSWER = 60  # characters


def single_command(attempt: Attempt) -> Iterator[Finding]:
    """A request that one shell command or query could carry out, so that each is a try at it.

    In any other run a step does only a part of the work, and need not mention the request.
    """
    run, steps = attempt.run, attempt.steps
    if len(steps) > _SHORT_RUN or run.scripted or len(request := run.prompt) > _SHORT_REQUEST:
        return
    if not {step.logged.kind for step in steps if step.call} <= {"bash", "sql"}:
        return
    asked, literals = stems(request), _literals(request)
    for at, step in enumerate(steps):
        if not step.call:
            continue
        if literals:
            used = distinct_words(step.action)
            if missing := [word for word in literals if word not in used]:
                yield at, "omits_request", len(missing) / len(literals), (repr(missing[0]),)
        if not attempt.fresh[at]:
            continue
        said, action = stems(step.action), attempt.likeness[at].action
        if overlap := len(asked & said):
            yield at, "on_request", overlap / math.sqrt(len(asked) * len(said)), ()
        if attempt.same_call[at] is not None:
            continue
        if step.result and action.failed and step.index - action.failed_step <= _RECENT:
            yield at, "reworks", action.failed, (action.failed_step,)


@lru_cache(maxsize=256)
def _literals(request: str) -> tuple[str, ...]:
    """The quoted words, paths and numbers of a request."""
    found = distinct_words(" ".join(map("".join, _LITERAL.findall(request))))
    return tuple(word for word in found if len(word) > 1)


def customer_records(attempt: Attempt) -> Iterator[Finding]:
    """Where an agent changes records for a person it talks to, most failures are a wrong one."""
    steps = attempt.steps
    if not any(step.reply for step in steps):
        return
    made = sum(step.changes and not step.failed for step in steps)
    which = "the only change" if made == 1 else f"one of {made} changes"
    for at, step in enumerate(steps):
        if not (step.changes and step.structured):
            continue
        if step.failed:
            yield at, "failed_change", 1.0, ()
        elif attempt.run.succeeded is False:
            yield at, "suspect_change", 1 / made, (which,)


def looked_up_answer(attempt: Attempt) -> Iterator[Finding]:
    """Where a run only looks things up and then answers, its answer should come from a result."""
    *earlier, last = attempt.steps
    if last.call or any(step.changes for step in earlier):
        return
    shown = [(at, step.result.lower()) for at, step in enumerate(earlier) if step.result]
    claims = _claims(last, attempt.run) if shown else []
    source = {word: next((at for at, text in shown if word in text), None) for word in claims}
    if unseen := [word for word in claims if source[word] is None]:
        yield len(earlier), "unsupported", len(unseen) / len(claims), (repr(unseen[0]),)
    if attempt.run.succeeded:
        for at, word in {at: word for word, at in source.items() if at is not None}.items():
            yield at, "supplies", 1.0, (repr(word),)


def _claims(answer: StepFacts, run: Trajectory) -> list[str]:
    """The names and numbers that the answer adds to the prompt, or all of a short one's words."""
    stated = cues.STATED_ANSWER.findall(answer.action)
    text = stated[-1] if stated else answer.action
    short = words(text) if stated and len(text) < _SHORT_ANSWER else []
    given = " ".join(message.content for message in run.context).lower()
    found = particulars(f"is {text}" if stated else text) or short
    return [word for word in found if word not in given and word not in ("yes", "no")]
