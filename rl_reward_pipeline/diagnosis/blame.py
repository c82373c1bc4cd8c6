"""One failed run's blame on each step, and its diagnosis."""

from collections.abc import Callable, Mapping, Sequence
from math import fsum
from typing import NamedTuple

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, Candidate, Diagnosis
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.records import quick_maker
from rl_reward_pipeline.core.trajectory import StepScore, Task, Trajectory
from rl_reward_pipeline.diagnosis.clue import LEARNED, Clue
from rl_reward_pipeline.diagnosis.clues import clues_of, failure_clue
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import Outline, outline_of
from rl_reward_pipeline.diagnosis.quotes import last_words, quote
from rl_reward_pipeline.diagnosis.symptoms import (
    claimed_success,
    kind_of_error,
    last_error,
    recorded_failures,
    stated_ending,
    symptom_of,
)
from rl_reward_pipeline.diagnosis.weights import BlameWeights
from rl_reward_pipeline.scorers.base import Scores

_SURE_ABOVE = 0.5
_LEAD = 2  # times the next step's chance
_RECORDED = 0.99  # of the blame, where the record itself names the steps that failed
_NOTABLE = 0.1  # in log-odds
UNCLEAR = "It is unclear which step is the cause"
# The other clues come between, by weight.
_TOLD_FIRST = {"product": 0, "departs": 1, "first_error": 2, "length": 10}
_new_diagnosis, _new_candidate = quick_maker(Diagnosis), quick_maker(Candidate)

Reasons = dict[int, list[Clue]]
"""By position: what can be said against a step, the weightiest first."""

Revision = Callable[[list[StepFacts], list[Clue], list[float]], tuple[list[float], list[Clue]]]
"""What labels taught: from a run's steps, clues and chances to new chances and further clues."""


class Blame(NamedTuple):
    """The lists have an item for each step of the run."""

    chances: list[float]
    reasons: list[str | None]
    diagnosis: Diagnosis


def blame_task(
    task: Task,
    weights: BlameWeights,
    scorer: str = "",
    scores: Scores | None = None,
    revise: Revision | None = None,
) -> dict[str, Blame]:
    """By id, for the attempts that failed. A scorer that has placed the blame itself keeps it."""
    others, blames = OtherAttempts(task), {}
    for run in task:
        if run.succeeded is False:
            own = scores[run.id] if scores else None
            if own and any(own[step.index].blame for step in others.steps_of(run)):
                blames[run.id] = _from_scorer(run, others, scorer, own)
            else:
                blames[run.id] = _from_signals(run, others, weights, revise)
    return blames


def _from_signals(
    run: Trajectory, others: OtherAttempts, weights: BlameWeights, revise: Revision | None
) -> Blame:
    outline = outline_of(run, others.steps_of(run))
    if not outline.steps:
        return _without_steps(run)
    clues = clues_of(outline, others)
    chances = weights.chances(outline.kind, clues, len(outline.steps))
    chances, learned = revise(outline.steps, clues, chances) if revise else (chances, [])
    reasons = _reasons(clues + learned, weights.kinds[outline.kind] | {LEARNED: 1.0}, chances)
    recorded = recorded_failures(outline)
    if recorded:
        chances = [chance * (1 - _RECORDED) for chance in chances]
        # A later failure may well follow from an earlier one.
        parts = [1 / rank**2 for rank in range(1, len(recorded) + 1)]
        scale = _RECORDED / fsum(parts)
        for at, part in zip(recorded, parts, strict=True):
            chances[at] += part * scale
        reasons = {at: [_recorded_clue(outline, at)] for at in recorded}
    return _blame(outline, others, chances, reasons, BY_SIGNALS)


def _from_scorer(
    run: Trajectory, others: OtherAttempts, scorer: str, scores: Sequence[StepScore]
) -> Blame:
    outline = outline_of(run, others.steps_of(run))
    own = [scores[step.index] for step in outline.steps]
    total = fsum(score.blame or 0.0 for score in own)
    reasons = {
        at: [Clue(at, "scorer", 1.0, shorten(score.blame_reason or score.reason, 500))]
        for at, score in enumerate(own)
        if score.blame
    }
    return _blame(outline, others, [(s.blame or 0.0) / total for s in own], reasons, scorer)


def _reasons(clues: list[Clue], weights: Mapping[str, float], chances: list[float]) -> Reasons:
    """Only for steps with at least an even share: the rest are not suspected."""
    even = 1 / len(chances) - 1e-9
    told = [
        (weight, clue)
        for clue in clues
        if clue.phrase
        and chances[clue.at] >= even
        and (weight := weights.get(clue.name, 0.0) * clue.strength) > _NOTABLE
    ]
    reasons: Reasons = {}
    for _, clue in sorted(told, key=lambda pair: (_TOLD_FIRST.get(pair[1].name, 9), -pair[0])):
        own = reasons.setdefault(clue.at, [])
        # How a change differs from the passing attempts' says more than that it is a change.
        if own and own[-1].suggests == clue.suggests == "wrong_change":
            own.pop()
        own.append(clue)
    return reasons


def _recorded_clue(outline: Outline, at: int) -> Clue:
    if outline.steps[at].failed:
        return failure_clue(outline, at, "recorded")
    warning = shorten(outline.steps[at].logged.warnings[0], 160)
    return Clue(at, "recorded", 1.0, f"reported success, but a check found fault: {warning}")


def _blame(
    outline: Outline, others: OtherAttempts, chances: list[float], reasons: Reasons, by: str
) -> Blame:
    count = len(outline.run.steps)
    all_chances = [0.0] * count
    all_reasons: list[str | None] = [None] * count
    for step, chance in zip(outline.steps, chances, strict=True):
        all_chances[step.index] = chance
    for at, clues in reasons.items():
        all_reasons[outline.steps[at].index] = "; ".join(clue.phrase for clue in clues[:3]) or None
    return Blame(all_chances, all_reasons, _diagnosis(outline, others, chances, reasons, by))


def _diagnosis(
    outline: Outline, others: OtherAttempts, chances: list[float], reasons: Reasons, by: str
) -> Diagnosis:
    run, steps = outline.run, outline.steps
    ranked = sorted(range(len(steps)), key=chances.__getitem__, reverse=True)
    likeliest = [at for at in ranked[:3] if chances[at]]
    top, clues = likeliest[0], reasons.get(likeliest[0], [])
    step, names = steps[top], {clue.name for clue in clues}
    recorded = "recorded" in names
    symptom = None if recorded and run.agent_at_fault else symptom_of(outline)
    outside = symptom is not None and symptom.kind == "environment" and not recorded
    pointed = bool(names - {"length"}) or len(steps) == 1
    ahead = all(chances[top] >= _LEAD * chances[at] for at in likeliest[1:])
    sure = chances[top] > _SURE_ABOVE and ahead and pointed and not outside
    sentences = [_step_sentence(step.index, clues, sure, by)]
    kind = symptom.kind if symptom else _kind(outline, top, clues)
    if kind == "wrong_result" and (symptom := last_error(outline)):
        kind = symptom.kind
    if symptom:
        sentences.insert(0, symptom.sentence)
    evidence = (symptom and symptom.evidence) or quote(step, clues[0].shown_by if clues else "")
    if not evidence:
        sentences.append(f"Step {step.index} is empty.")
    return _new_diagnosis(
        trajectory_id=run.id,
        task_id=run.task_id,
        step=step.index,
        confidence=min(1.0, chances[top]),
        candidates=tuple(
            _new_candidate(steps[at].index, min(1.0, chances[at])) for at in likeliest
        ),
        sure=sure,
        kind=kind,
        cause=" ".join(sentences),
        evidence=evidence or last_words(run, steps[:top]),
        fix=None if outside else others.advice(step.index),
        by=by,
        agent=step.logged.agent or run.agent,
        target=_target(outline, top),
    )


def _target(outline: Outline, at: int) -> str | None:
    """The file says more than the shell that wrote it."""
    files = (draft.name for draft in outline.drafts if draft.at == at and draft.name)
    return next(files, outline.steps[at].logged.target)


def _step_sentence(index: int, clues: list[Clue], sure: bool, by: str) -> str:
    enough = len(clues) < 2 or clues[1].name == "length" or clues[0].suggests == "gave_up"
    phrases = [clue.phrase for clue in clues[: 1 if enough else 2]]
    if not phrases:
        return f"Step {index} is the only step." if sure else f"{UNCLEAR}: nothing points to one."
    if by != BY_SIGNALS:
        said = f"Of step {index}, {by} says: {phrases[0].rstrip('.')}."
    else:
        said = f"Step {index} {'. It '.join(phrases)}."
    return said if sure else f"{UNCLEAR}. {said}"


def _kind(outline: Outline, at: int, clues: list[Clue]) -> str:
    step = outline.steps[at]
    if suggested := next((clue.suggests for clue in clues if clue.suggests), None):
        undone = suggested == "gave_up" and not outline.changes
        return "false_success" if undone and claimed_success(step) else suggested
    # A step that writes a program and tries it out may fail in the try, with the program in place.
    told = any(clue.name in ("first_error", "recorded", "scorer") for clue in clues)
    tried_out = step.logged.kind == "bash" and any(write.content for write in step.writes)
    if step.failed and told and (clues[0].name != "product" or not tried_out):
        return kind_of_error(step)
    return "other" if outline.kind == "records" else "wrong_result"


def _without_steps(run: Trajectory) -> Blame:
    ending = stated_ending(run)
    cause = "None of the run's steps ran." if run.steps else "The run has no steps."
    diagnosis = Diagnosis(
        trajectory_id=run.id,
        task_id=run.task_id,
        step=None,
        confidence=0.0,
        candidates=(),
        sure=False,
        kind=ending.kind if ending else "other",
        cause=f"{cause} {ending.sentence}" if ending else cause,
        evidence=(run.error or "").strip()[:200],
    )
    return Blame([0.0] * len(run.steps), [None] * len(run.steps), diagnosis)
