"""Signals about steps that change something. A look-up can be wasted; a change can be wrong."""

import math
from collections.abc import Iterator

from rl_reward_pipeline.core.facts.steps import clip
from rl_reward_pipeline.core.words import distinct_words, particulars
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.own_run import is_fatal
from rl_reward_pipeline.scorers.hindsight.signals import Finding

_REDONE = 0.5  # of their words that two changes share, if one is a second try at the other
_MANY_VALUES = 30


def changes(attempt: Attempt) -> Iterator[Finding]:
    tried = [at for at, step in enumerate(attempt.steps) if step.changes]
    if not tried:
        return
    yield from _consent(attempt)
    if attempt.run.succeeded or any(is_fatal(attempt, step) for step in attempt.steps):
        return
    made = sum(not attempt.steps[at].failed for at in tried)
    for at in tried:
        step = attempt.steps[at]
        if step.failed:
            continue
        if attempt.run.succeeded is False:
            yield (
                at,
                "suspect_change",
                1 / made,
                ("the only change" if made == 1 else f"one of {made} changes",),
            )
        if step.structured and (values := len(particulars(clip(step.key)))):
            strength = min(1.0, math.log(values) / math.log(_MANY_VALUES))
            yield at, "intricate_change", strength, (values,)
    yield from _aftermath(attempt, tried)


def _aftermath(attempt: Attempt, tried: list[int]) -> Iterator[Finding]:
    """What the next change to the same thing says about each change that went through."""
    upcoming: dict[str, int] = {}
    for at in reversed(tried):
        step = attempt.steps[at]
        if not step.call or not step.call.subject:
            continue
        position = upcoming.get(step.call.subject, at)
        upcoming[step.call.subject] = at
        later = attempt.steps[position]
        if step.failed or later.key == step.key:
            continue
        own, theirs = (set(distinct_words(clip(each.key))) for each in (step, later))
        if later.failed:
            yield at, "blocks", 1.0, (later.index,)
        elif len(own & theirs) > _REDONE * len(own | theirs):
            yield at, "redone", 1.0, (later.index,)


def _consent(attempt: Attempt) -> Iterator[Finding]:
    """In a dialogue, a change carries out what the last exchange with the user settled."""
    said = ""
    for at, step in enumerate(attempt.steps):
        if step.changes and said and not cues.CONSENT.search(clip(said).lower()):
            yield at, "unconfirmed", 1.0, ()
        said = step.reply or said
