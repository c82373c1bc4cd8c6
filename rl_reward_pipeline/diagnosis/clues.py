"""What points to each step of a failed run, or away from it. The weights are fitted elsewhere."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from rl_reward_pipeline.core.facts.failure import error_line
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.diagnosis.clue import Clue
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline, bystanders, hands_on_request
from rl_reward_pipeline.diagnosis.product_clues import product_clues
from rl_reward_pipeline.diagnosis.tracing import Answer, Source, repaired
from rl_reward_pipeline.scorers import cues


def clues_of(outline: Outline, others: OtherAttempts) -> list[Clue]:
    steps = outline.steps
    clues: list[Clue] = []
    errors = (at for at, step in enumerate(steps) if step.failed and not repaired(steps, at))
    if (first_error := next(errors, None)) is not None:
        clues.append(failure_clue(outline, first_error, "first_error"))
    if outline.drafts or outline.kind == "records":
        clues += product_clues(outline, others, first_error)
    elif first_error is not None and others.parts_at(steps, first_error):
        clues += [Clue(at, "harmless") for at in range(first_error) if steps[at].call]
        clues += [Clue(first_error, "departs"), Clue(first_error, "first_departure")]
    departed = any(clue.name == "departs" and clue.strength == 1 for clue in clues)
    if not departed and (undone := _left_undone(outline, others)):
        # That deed was wanted, so an answer or a guessed deliverable says nothing.
        return [undone] if outline.kind == "answer" else [*clues, undone]
    clues += _roles(outline)
    return [*clues, *_answer(outline, outline.answer)] if outline.answer else clues


def _roles(outline: Outline) -> Iterator[Clue]:
    """Much own writing leaves much room for a mistake, and later work builds on earlier."""
    aside = bystanders(outline)
    if hands_on_request(outline):
        aside[0] = True
        yield Clue(0, "briefing")
    if outline.kind != "records":
        yield from _lengths(outline.written)
    ordered = outline.kind == "team" or (outline.kind == "answer" and not outline.drafts)
    # A lone agent's first steps look around, where a team's state what the others take on trust.
    lateness = 1.0 if outline.conferring else 0.5
    worked = 0
    for at, stands_by in enumerate(aside):
        if stands_by:
            yield Clue(at, "bystander")
        if worked and ordered:
            yield Clue(at, "late", lateness * math.log1p(worked))
        worked += not stands_by


def _lengths(written: list[str]) -> Iterator[Clue]:
    """In standard deviations within the run, bounded so that one outlier is not certain guilt."""
    sizes = [math.log(20 + len(text)) for text in written]
    mean, longest = sum(sizes) / len(sizes), max(sizes)
    spread = max(0.5, math.sqrt(sum((size - mean) ** 2 for size in sizes) / len(sizes)))
    stands_out = sizes.count(longest) == 1
    for at, size in enumerate(sizes):
        phrase = "wrote more than any other step" if stands_out and size == longest else ""
        deviation = (size - mean) / spread
        bounded = deviation if -2 < deviation < 2 else math.copysign(2, deviation)
        yield Clue(at, "length", bounded, phrase)


def failure_clue(outline: Outline, at: int, name: str) -> Clue:
    line = error_line(outline.steps[at].result or "") or ""
    if not any(map(str.isalpha, line)):
        return Clue(at, name, 1.0, "failed")
    return Clue(at, name, 1.0, f"failed with “{shorten(line, 120)}”", line)


def _left_undone(outline: Outline, others: OtherAttempts) -> Clue | None:
    """The run parted from those that passed where it turned the request down, or else stopped."""
    if not (missing := others.left_undone(outline.run)):
        return None
    steps, did = outline.steps, "said that something could not be done, and the run ended"
    talk = (at for at, step in enumerate(steps) if step.reply and not step.call)
    at = next((at for at in talk if cues.DECLINING.search(steps[at].action.lower())), None)
    if at is None:
        at, did = len(steps) - 1, "ended the run"
    return Clue(at, "departs", 1.0, f"{did} with {missing}", suggests="gave_up")


def _answer(outline: Outline, answer: Answer) -> Iterator[Clue]:
    """Each step has the share of the answer's values that entered there."""
    found: dict[int, Clue] = {}
    # A step's last clue is the one told. A long value says more, and one from nowhere the most.
    for source in sorted(answer.sources, key=lambda one: (one.shown_at is None, len(one.value))):
        for part in _origin(outline.steps, source, answer.stated):
            before = found[part.at].strength if part.at in found else 0.0
            found[part.at] = replace(part, strength=before + part.strength / len(answer.sources))
    yield from found.values()


def _origin(steps: list[StepFacts], source: Source, stated: bool) -> list[Clue]:
    """A value that a result showed came half from the look-up, and half from trusting it."""
    value, at, shown_at = source
    what = f"the “{shorten(value, 60)}” in the {'answer' if stated else 'closing message'}"
    if shown_at is not None:
        trusted = f"first wrote {what}, which the result of step {steps[shown_at].index} had shown"
        return [
            Clue(shown_at, "origin", 0.5, f"got the result that first showed {what}", value),
            Clue(at, "origin", 0.5, trusted, value),
        ]
    looked = any(step.result for step in steps[:at])
    # A number may well have been worked out, but a name has to come from somewhere.
    from_nowhere = looked and stated and not steps[at].changes and not any(map(str.isdigit, value))
    invented = from_nowhere or cues.GUESSING.search(steps[at].action.lower())
    phrase = f"first wrote {what}{', and no result had shown it' if looked else ''}"
    return [Clue(at, "origin", 1.0, phrase, value, "invented_fact" if invented else "")]
