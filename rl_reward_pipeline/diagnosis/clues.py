"""What points to each step of a failed run, or away from it. The weights are fitted elsewhere."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from rl_reward_pipeline.core.facts.failure import error_line
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.diagnosis.clue import Clue
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline, bystanders, hands_on_request
from rl_reward_pipeline.diagnosis.product_clues import product_clues
from rl_reward_pipeline.diagnosis.tracing import (
    repaired,
)
from rl_reward_pipeline.scorers import cues


def clues_of(outline: Outline, others: OtherAttempts) -> list[Clue]:
    steps, clues = outline.steps, list(_roles(outline))
    errors = (at for at, step in enumerate(steps) if step.failed and not repaired(steps, at))
    if (first_error := next(errors, None)) is not None:
        clues.append(failure_clue(outline, first_error, "first_error"))
    if outline.drafts or outline.kind == "records":
        clues += product_clues(outline, others, first_error)
    if outline.answer:
        clues += _answer(outline)
    if not any(clue.name == "departs" and clue.strength == 1 for clue in clues):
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
    ordered = outline.kind == "team" or (outline.kind == "answer" and not outline.drafts)
    worked = 0
    for at, stands_by in enumerate(aside):
        if stands_by:
            yield Clue(at, "bystander")
        if worked and ordered:
            yield Clue(at, "late", math.log1p(worked))
        worked += not stands_by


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


def failure_clue(outline: Outline, at: int, name: str) -> Clue:
    line = error_line(outline.steps[at].result or "")
    line = line if line and any(map(str.isalpha, line)) else None
    return Clue(
        at, name, 1.0, f"failed with “{shorten(line, 120)}”" if line else "failed", line or ""
    )


def _left_undone(outline: Outline, others: OtherAttempts) -> Iterator[Clue]:
    """The run parted from those that passed where it turned the request down, or else stopped."""
    if missing := others.left_undone(outline.run):
        steps = outline.steps
        talk = (at for at, step in enumerate(steps) if step.reply and not step.call)
        declined = (at for at in talk if cues.DECLINING.search(steps[at].action.lower()))
        at = next(declined, len(steps) - 1)
        did = (
            "ended the run"
            if at == len(steps) - 1
            else "said that something could not be done, and the run ended"
        )
        yield Clue(at, "departs", 1.0, f"{did} with {missing}", suggests="gave_up")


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
