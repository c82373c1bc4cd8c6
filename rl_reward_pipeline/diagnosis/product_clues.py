"""Clues from the steps that made the deliverable or changed the records."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis.clue import Clue
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline
from rl_reward_pipeline.diagnosis.products import (
    Draft,
    calls_in,
    changes_in,
    does_work,
    file_name,
    is_free_text,
)
from rl_reward_pipeline.diagnosis.tracing import lines_of, repaired, surviving_lines

# Of a draft's strength, where it is only a guess or a plan and a review share its fault.
_UNSURE_SHARE = 1 / 4
_MANY_LINES = 3
_CONSTANT = re.compile(r"(?<![\w.])\d{1,9}\.\d{2,9}(?![\w.])")

Changes = dict[int, list[Operation]]
"""By position: a step's calls that set out to change something."""


def product_clues(outline: Outline, others: OtherAttempts, first_error: int | None) -> list[Clue]:
    """A change is cleared if it failed and was repaired, or if a passing attempt made it too."""
    steps = outline.steps
    changes = outline.changes or {at: changes_in(s) for at, s in enumerate(steps) if does_work(s)}
    cleared = {
        at
        for at, calls in changes.items()
        if repaired(steps, at) or (calls and all(map(others.passed_with, calls)))
    }
    suspects = {at: calls for at, calls in changes.items() if calls and at not in cleared}
    # A mistyped command shows no change, though it may have been meant as one.
    if first_error is not None and first_error not in changes:
        tools = {call.tool for calls in changes.values() for call in calls if is_free_text(call)}
        meant = [call for call in calls_in(steps[first_error]) if call.tool in tools]
        suspects = dict(sorted((suspects | {first_error: meant}).items())) if meant else suspects
    drafts = [draft for draft in outline.drafts if draft.at not in cleared]
    making = {*suspects, *(draft.at for draft in drafts)}
    clues = [] if outline.kind == "team" else _harmless(outline, making)
    if drafts:
        # A run that ends on a call has no answer, so what it made is all that it leaves.
        alone = not outline.conferring and (outline.kind == "deliverable" or steps[-1].call)
        share = 1.0 if alone else _UNSURE_SHARE
        made = (*_drafts(outline, drafts, first_error), *_surviving_lines(outline, drafts, others))
        clues += [replace(clue, strength=share * clue.strength) for clue in made]
    elif outline.changes and suspects:
        clues += _record_changes(suspects)
    if others.count and suspects:
        clues += _compared(suspects, others, "" if outline.drafts else "wrong_change")
    return clues


def _harmless(outline: Outline, suspects: set[int]) -> list[Clue]:
    """What is said to a person who answers may mislead them. Any other step changed nothing."""
    return [
        Clue(at, "harmless")
        for at, step in enumerate(outline.steps)
        if at not in suspects and (step.call or not step.reply)
    ]


def _drafts(outline: Outline, drafts: list[Draft], first_error: int | None) -> Iterator[Clue]:
    # A step may write several files. Its largest speaks for it, and a direct write before others.
    ranked = sorted(drafts, key=lambda draft: (len(draft.content), draft.mode != "other"))
    main = {draft.at: draft for draft in ranked}
    for at, draft in main.items():
        untold = outline.steps[at].failed and at != first_error  # which has a clue of its own
        tried = ", and its call reported an error" if untold else ""
        suggests = "wrong_change" if draft.mode == "delete" else ""
        yield Clue(at, "product", 1.0, shorten(draft.how, 200) + tried, draft.name, suggests)
    yield Clue(min(main), "first_product")


def _surviving_lines(
    outline: Outline, drafts: list[Draft], others: OtherAttempts
) -> Iterator[Clue]:
    """The first writer of each line that was handed in, even where that was in a scratch file."""
    kept = surviving_lines(drafts)
    left = set(kept)
    entered: dict[int, list[str]] = {}
    for at, text in enumerate(outline.written):
        if lines := [line for line in dict.fromkeys(lines_of(text)) if line in left]:
            entered[at] = lines
            left.difference_update(lines)
    for at, lines in entered.items():
        longest = max(lines, key=len)
        count = sum(kept[line] is kept[longest] for line in lines)
        told = count >= _MANY_LINES and kept[longest].mode == "whole"
        where = f"the last full version of {shorten(file_name(kept[longest].name), 80)}"
        phrase = f"first wrote {count:,} lines of {where}" if told else ""
        yield Clue(at, "origin", len(lines) / len(kept), phrase, longest)
    if entered and others.passing_words:
        yield from _unlike_passing(entered, others)


def _unlike_passing(entered: dict[int, list[str]], others: OtherAttempts) -> Iterator[Clue]:
    """Where the words of the deliverable that no passing attempt wrote came in."""
    unlike: dict[str, int] = {}
    for at, lines in entered.items():
        for word in words("\n".join(lines)):
            if word not in others.passing_words:
                unlike.setdefault(word, at)
    for at, count in Counter(unlike.values()).items():
        numbers = _CONSTANT.findall("\n".join(entered[at]))
        odd = next((one for one in numbers if words(one)[-1] in unlike), "")
        phrase = f"wrote the number {odd}, which no passing attempt did" if odd else ""
        yield Clue(at, "departs", count / (len(unlike) + 3), phrase, odd)


def _record_changes(suspects: Changes) -> Iterator[Clue]:
    for at, (call, *_) in suspects.items():
        what = f"a change with {shorten(call.tool, 80)}" if call.tool else "a change"
        phrase = f"set out to make {what}" if call.effect.changes else ""
        yield Clue(at, "product", 1.0, phrase, call.tool, "wrong_change")
    yield Clue(min(suspects), "first_product")


def _compared(suspects: Changes, others: OtherAttempts, suggests: str) -> Iterator[Clue]:
    departed, unusual = [], []
    for at, calls in suspects.items():
        telling = others.repeatable if all(map(is_free_text, calls)) else 1.0
        if min(map(others.share_making, calls)) < 0.5:
            unusual.append(Clue(at, "first_departure", telling))
        if departure := next(filter(None, map(others.departure, calls)), None):
            departed.append(Clue(at, "first_departure", telling))
            phrase, shown_by = departure if telling > 0.5 else ("", "")
            kind = suggests if calls[0].effect.changes else ""
            yield Clue(at, "departs", telling, phrase, shown_by, kind)
    # Later changes build on the first in which the run parted from the others.
    yield from (departed or unusual)[:1]
