"""What points to each step of a failed run, or away from it. The weights are fitted elsewhere."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from rl_reward_pipeline.core.facts.failure import error_line
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline, bystanders, hands_on_request
from rl_reward_pipeline.diagnosis.products import file_name
from rl_reward_pipeline.diagnosis.tracing import (
    lines_of,
    surviving_lines,
    unrepaired_errors,
)

CLUES = (
    "product",
    "first_product",
    "product_size",
    "origin",
    "departs",
    "unusual",
    "first_error",
    "length",
    "late",
    "only_looks",
    "bystander",
    "briefing",
)

# Of a draft's strength, where it is only a guess or a plan and a review share its fault.
_UNSURE_SHARE = 0.4
_CONSTANT = re.compile(r"(?<![\w.])\d{1,9}\.\d{2,9}(?![\w.])")

UNSEEN = ", and no result had shown it"


class Clue(msgspec.Struct, frozen=True):
    at: int
    name: str
    strength: float = 1.0
    phrase: str = ""  # what the step did, in the past tense; empty if there is nothing to say
    shown_by: str = ""  # text of the step that bears the phrase out


def clues_of(outline: Outline, others: OtherAttempts) -> list[Clue]:
    clues = [*_roles(outline), *_first_error(outline)]
    if outline.drafts:
        clues += [*_drafts(outline), *_surviving_lines(outline, others)]
    if outline.changes:
        clues += _changes(outline, others)
    if outline.answer:
        clues += _answer(outline)
    return clues


def _roles(outline: Outline) -> Iterator[Clue]:
    """Much own writing leaves much room for a mistake, and later work builds on earlier."""
    aside = bystanders(outline)
    if hands_on_request(outline):
        aside[0] = True
        yield Clue(0, "briefing")
    if outline.kind != "records":
        yield from _lengths(outline.written)
    has_product = outline.kind in ("deliverable", "records")
    worked = 0
    for at, step in enumerate(outline.steps):
        if aside[at]:
            yield Clue(at, "bystander")
        if has_product:
            if step.call and not step.changes:
                yield Clue(at, "only_looks")
        elif worked:
            yield Clue(at, "late", math.log1p(worked))
        worked += not aside[at]


def _lengths(written: list[str]) -> Iterator[Clue]:
    """In standard deviations within the run, bounded so that one outlier is not certain guilt."""
    sizes = [math.log(20 + len(text)) for text in written]
    mean, longest = sum(sizes) / len(sizes), max(sizes)
    spread = max(0.5, math.sqrt(sum((size - mean) ** 2 for size in sizes) / len(sizes)))
    for at, size in enumerate(sizes):
        phrase = (
            "wrote more than any other step" if size == longest and sizes.count(size) == 1 else ""
        )
        yield Clue(at, "length", max(-2.0, min(2.0, (size - mean) / spread)), phrase)


def _first_error(outline: Outline) -> Iterator[Clue]:
    if (at := next(unrepaired_errors(outline.steps), None)) is not None:
        yield failure_clue(outline, at, "first_error")


def failure_clue(outline: Outline, at: int, name: str) -> Clue:
    line = error_line(outline.steps[at].result or "")
    return Clue(
        at, name, 1.0, f"failed with “{shorten(line, 120)}”" if line else "failed", line or ""
    )


def _drafts(outline: Outline) -> Iterator[Clue]:
    share = 1.0 if outline.kind == "deliverable" else _UNSURE_SHARE
    by_size = sorted(outline.drafts, key=lambda draft: len(draft.content))
    main = {draft.at: draft for draft in by_size}  # a step may write several files
    largest = len(by_size[-1].content) or 1
    for at, draft in main.items():
        failed = outline.steps[at].failed and outline.steps[at].structured
        yield Clue(at, "product", share, "" if failed else shorten(draft.how, 200), draft.name)
        yield Clue(at, "product_size", share * len(draft.content) / largest)
    yield Clue(min(main), "first_product", share)


def _surviving_lines(outline: Outline, others: OtherAttempts) -> Iterator[Clue]:
    """The first writer of each line that was handed in, even where that was in a scratch file."""
    kept = surviving_lines(outline.drafts)
    left = set(kept)
    entered: dict[int, list[str]] = {}
    for at, text in enumerate(outline.written):
        if lines := [line for line in dict.fromkeys(lines_of(text)) if line in left]:
            entered[at] = lines
            left.difference_update(lines)
    for at, lines in entered.items():
        longest = max(lines, key=len)
        count = sum(kept[line] is kept[longest] for line in lines)
        where = f"the last full version of {shorten(file_name(kept[longest].name), 80)}"
        phrase = f"first wrote {counted(count, 'line')} of {where}" if kept[longest].mode == "whole" else ""
        yield Clue(at, "origin", len(lines) / len(kept), phrase, longest)
    if others.passing_words:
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


def _changes(outline: Outline, others: OtherAttempts) -> Iterator[Clue]:
    """A change that a passing attempt made too is no suspect."""
    suspects = {
        at: calls
        for at, calls in outline.changes.items()
        if outline.steps[at].failed or not all(map(others.passed_with, calls))
    }
    sizes = {at: sum(len(call.values) for call in calls) for at, calls in suspects.items()}
    largest = max(sizes.values(), default=0) or 1
    tries = len(outline.changes)
    which = "the run's only step" if tries == 1 else f"one of {tries} steps"
    for at, calls in suspects.items():
        rarest = min(calls, key=others.share_making)
        if departure := next(filter(None, map(others.departure, calls)), None):
            yield Clue(at, "departs", 1.0, *departure)
        phrase = f"called {shorten(rarest.tool or rarest.text, 80)}, {which} to attempt a change"
        yield Clue(at, "product", 1.0, "" if departure else phrase, rarest.tool)
        yield Clue(at, "product_size", sizes[at] / largest)
        if others.count:
            yield Clue(at, "unusual", 1 - 2 * others.share_making(rarest))
    if suspects:
        yield Clue(min(suspects), "first_product")


def _answer(outline: Outline) -> Iterator[Clue]:
    """A value that a result showed came half from the look-up, and half from trusting it."""
    assert outline.answer
    steps, sources = outline.steps, outline.answer.sources
    place = "the answer" if outline.answer.stated else "the closing message"
    strengths: dict[int, float] = {}
    told: dict[int, tuple[str, str]] = {}
    # The longest value is the most telling, and one from nowhere more so than any.
    for value, at, shown_at in sorted(sources, key=lambda s: (s.shown_at is None, len(s.value))):
        what = f"the “{shorten(value, 60)}” in {place}"
        if shown_at is None:
            looked = any(step.result for step in steps[:at])
            parts = [(at, 1.0, f"first wrote {what}{UNSEEN if looked else ''}")]
        else:
            taken = f"took {what} from the result of step {steps[shown_at].index}"
            parts = [(shown_at, 0.5, f"got the result that first showed {what}"), (at, 0.5, taken)]
        for where, part, phrase in parts:
            strengths[where] = strengths.get(where, 0.0) + part / len(sources)
            told[where] = phrase, value
    for at, strength in strengths.items():
        yield Clue(at, "origin", strength, *told[at])
