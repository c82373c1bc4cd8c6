"""What points to each step of a failed run, or away from it. The weights are fitted elsewhere."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from rl_reward_pipeline.core.facts.failure import error_line
from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline, bystanders, hands_on_request
from rl_reward_pipeline.diagnosis.products import file_name
from rl_reward_pipeline.diagnosis.tracing import (
    lines_of,
    surviving_lines,
    unrepaired_errors,
)
from rl_reward_pipeline.scorers import cues

CLUES = (
    "product",
    "first_product",
    "product_size",
    "origin",
    "departs",
    "first_departure",
    "unusual",
    "first_error",
    "length",
    "late",
    "harmless",
    "bystander",
    "briefing",
)

# Of a draft's strength, where it is only a guess or a plan and a review share its fault.
_UNSURE_SHARE = 1 / 3
_MANY_LINES = 3
_CONSTANT = re.compile(r"(?<![\w.])\d{1,9}\.\d{2,9}(?![\w.])")


class Clue(msgspec.Struct, frozen=True):
    at: int
    name: str
    strength: float = 1.0
    phrase: str = ""  # what the step did, in the past tense; empty if there is nothing to say
    shown_by: str = ""  # text of the step that bears the phrase out
    suggests: str = ""  # a kind of failure


def clues_of(outline: Outline, others: OtherAttempts) -> list[Clue]:
    clues = [*_roles(outline), *_first_error(outline)]
    if outline.drafts:
        share = _UNSURE_SHARE if outline.guessed or outline.conferring else 1.0
        made = (*_drafts(outline), *_surviving_lines(outline, others))
        clues += [replace(clue, strength=share * clue.strength) for clue in made]
    if outline.changes:
        clues += _changes(outline, others)
    if outline.answer:
        clues += _answer(outline)
    if not outline.drafts and not any(clue.name == "departs" for clue in clues):
        clues += _left_undone(outline, others)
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
                yield Clue(at, "harmless")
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
    line = line if line and any(map(str.isalpha, line)) else None
    return Clue(
        at, name, 1.0, f"failed with “{shorten(line, 120)}”" if line else "failed", line or ""
    )


def _drafts(outline: Outline) -> Iterator[Clue]:
    by_size = sorted(outline.drafts, key=lambda draft: (len(draft.content), draft.mode != "other"))
    main = {draft.at: draft for draft in by_size}  # a step may write several files
    largest = len(by_size[-1].content) or 1
    for at, draft in main.items():
        tried = ", in a step that failed" if outline.steps[at].failed else ""
        yield Clue(at, "product", 1.0, shorten(draft.how, 200) + tried, draft.name)
        yield Clue(at, "product_size", len(draft.content) / largest)
    yield Clue(min(main), "first_product")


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
        told = count >= _MANY_LINES and kept[longest].mode == "whole"
        where = f"the last full version of {shorten(file_name(kept[longest].name), 80)}"
        phrase = f"first wrote {count:,} lines of {where}" if told else ""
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
    yield from (Clue(at, "harmless") for at in outline.changes if at not in suspects)
    if not suspects:
        return
    compared = list(_compared_changes(suspects, others)) if others.count else []
    departed = {clue.at for clue in compared if clue.name == "departs"}
    sizes = {at: sum(len(call.values) for call in calls) for at, calls in suspects.items()}
    largest, tries = max(sizes.values()) or 1, len(outline.changes)
    which = "the run's only step" if tries == 1 else f"one of {tries} steps"
    for at, (call, *_) in suspects.items():
        phrase = f"called {shorten(call.tool or call.text, 80)}, {which} to attempt a change"
        yield Clue(at, "product", 1.0, "" if at in departed else phrase, call.tool, "wrong_change")
        yield Clue(at, "product_size", sizes[at] / largest)
    yield Clue(min(suspects), "first_product")
    yield from compared


def _compared_changes(changes: dict[int, list[Operation]], others: OtherAttempts) -> Iterator[Clue]:
    departed, unusual = [], []
    for at, calls in changes.items():
        rarity = 1 - 2 * min(map(others.share_making, calls))
        yield Clue(at, "unusual", rarity)
        if rarity > 0:
            unusual.append(at)
        if departure := next(filter(None, map(others.departure, calls)), None):
            departed.append(at)
            yield Clue(at, "departs", 1.0, *departure, "wrong_change")
    # Later changes build on the first in which the run parted from the others.
    if departed or unusual:
        yield Clue((departed or unusual)[0], "first_departure")


def _left_undone(outline: Outline, others: OtherAttempts) -> Iterator[Clue]:
    """The run parted from those that passed where it turned the request down, or else stopped."""
    if tool := others.left_out(outline.run):
        steps = outline.steps
        talk = (at for at, step in enumerate(steps) if step.reply and not step.call)
        declined = (at for at in talk if cues.DECLINING.search(steps[at].action.lower()))
        at = next(declined, len(steps) - 1)
        did = (
            "ended the run"
            if at == len(steps) - 1
            else "said that something could not be done, and the run ended"
        )
        missing = f"without a call of {shorten(tool, 80)}, which every passing attempt made"
        yield Clue(at, "departs", 1.0, f"{did} {missing}", suggests="gave_up")


def _answer(outline: Outline) -> Iterator[Clue]:
    """A value that a result showed came half from the look-up, and half from trusting it."""
    assert outline.answer
    steps, sources = outline.steps, outline.answer.sources
    place = "the answer" if outline.answer.stated else "the closing message"
    first_result = next((at for at, step in enumerate(steps) if step.result), len(steps))
    found: dict[int, Clue] = {}
    # A step's last clue is the one told. A long value says more, and one from nowhere the most.
    for value, at, shown_at in sorted(sources, key=lambda s: (s.shown_at is None, len(s.value))):
        what = f"the “{shorten(value, 60)}” in {place}"
        if shown_at is None:
            unseen = ", and no result had shown it" if first_result < at else ""
            # A number may well have been worked out.
            named = outline.answer.stated and not any(map(str.isdigit, value))
            guessed = cues.GUESSING.search(steps[at].action.lower())
            kind = (
                "invented_fact" if guessed or (unseen and named and not steps[at].changes) else ""
            )
            parts = [Clue(at, "origin", 1.0, f"first wrote {what}{unseen}", value, kind)]
        else:
            taken = (
                f"first wrote {what}, which the result of step {steps[shown_at].index} had shown"
            )
            parts = [
                Clue(shown_at, "origin", 0.5, f"got the result that first showed {what}", value),
                Clue(at, "origin", 0.5, taken, value),
            ]
        for part in parts:
            before = found[part.at].strength if part.at in found else 0.0
            found[part.at] = replace(part, strength=before + part.strength / len(sources))
    yield from found.values()
