"""A failed run as the diagnosis reads it: what kind of run it is, and who did the work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import PROGRAM_OUTPUT, StepFacts, clip
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import stems, words
from rl_reward_pipeline.diagnosis import products
from rl_reward_pipeline.diagnosis.products import Draft
from rl_reward_pipeline.diagnosis.tracing import (
    Answer,
    final_answer,
    own_text,
    signs_off,
    stated_answer,
)

RunKind = Literal["deliverable", "records", "answer", "team"]
RUN_KINDS: tuple[RunKind, ...] = get_args(RunKind)

_DIRECTING_SHARE = 0.45
_DIRECTING_TURNS = 3
_RESTATED = 0.7  # of the request's words
_FEW_WORDS = 4


@dataclass(slots=True)
class Outline:
    """`steps` are those that were reached, and every `at` is a position among them."""

    run: Trajectory
    steps: list[StepFacts]
    written: list[str]  # all that the agent wrote in each step
    conferring: bool  # several agents take turns
    kind: RunKind = "answer"
    drafts: list[Draft] = field(default_factory=list)
    changes: dict[int, list[Operation]] = field(default_factory=dict)  # to records, by position
    answer: Answer | None = None


def outline_of(run: Trajectory, steps: list[StepFacts]) -> Outline:
    """The run's own content says what kind it is, never its file or format."""
    speakers = {speaker(step) for step in steps if step.logged.agent}
    outline = Outline(run, steps, [own_text(step) for step in steps], len(speakers) > 1)
    if steps:
        _find_product(outline)
    if outline.conferring and not outline.changes:
        outline.kind = "team"
    return outline


def speaker(step: StepFacts) -> str:
    """The agent's name, without a note such as "(thinking)" after it."""
    return (step.logged.agent or "").partition("(")[0].strip()


def bystanders(outline: Outline) -> list[bool]:
    """For each step, whether it does none of the work: it idles, relays, signs off or directs."""
    steps = outline.steps
    director = _director(steps) if outline.conferring else None
    aside = [
        _is_empty(step) or (director is not None and speaker(step) == director) for step in steps
    ]
    if outline.kind == "records":  # before the first call, the agent only asks who is there
        first_call = next(at for at, step in enumerate(steps) if step.call)
        aside[:first_call] = [True] * first_call
    for draft in outline.drafts:
        aside[draft.at] = False
    if outline.answer and not outline.conferring:
        aside[outline.answer.at] = False
    return aside


def hands_on_request(outline: Outline) -> bool:
    """Whether the first step of several agents repeats the request for the others."""
    if not outline.conferring or any(draft.at == 0 for draft in outline.drafts):
        return False
    asked = set(words(clip(outline.run.prompt)))
    return len(asked.intersection(words(outline.written[0]))) > _RESTATED * len(asked)


def _find_product(outline: Outline) -> None:
    """The surest sign comes first: a run that answers a question may write files on its way."""
    steps, request = outline.steps, outline.run.prompt
    changing = [at for at, step in enumerate(steps) if products.does_work(step)]
    files = products.file_drafts(steps) if changing else []
    stated = stated_answer(steps, outline.written)
    drafts = products.requested(files, steps, request) if files else []
    if files and not stated:
        known = {(draft.at, draft.name) for draft in drafts}
        edits = products.of_existing_files(files, steps)
        drafts += [draft for draft in edits if (draft.at, draft.name) not in known]
    if drafts:
        outline.kind, outline.drafts = "deliverable", sorted(drafts)
        return
    changes = {at: calls for at in changing if (calls := products.record_changes(steps[at]))}
    serves = _serves_a_person(outline) and (changes or not changing)
    if serves or (changes and not stated and _were_asked_for(changes, outline)):
        outline.kind, outline.changes = "records", changes
        return
    # From here on it is a guess, so the kind stays `answer`, which has the most modest weights.
    if outline.conferring or not changing:
        outline.drafts = products.written_code(steps, request)
    answers = stated or ("?" in request and (outline.conferring or not steps[-1].call))
    if not outline.drafts and not answers:
        outline.drafts = _any_changes(steps, files, changing, request)
    if not outline.drafts:
        outline.answer = final_answer(steps, outline.written, stated, outline.run)


def _serves_a_person(outline: Outline) -> bool:
    """A harness that nudges the agent on says the same each time."""
    replies = {step.reply for step in outline.steps if step.reply and not step.call}
    return len(replies) > 1 and not outline.conferring and any(step.call for step in outline.steps)


def _were_asked_for(changes: dict[int, list[Operation]], outline: Outline) -> bool:
    """A browser's clicks and a team's messages look like changes too, on the way to an answer."""
    few = 3 * len(changes) <= sum(step.call is not None for step in outline.steps)
    if not outline.conferring and not (few and "?" in outline.run.prompt):
        return True
    calls = [call for own in changes.values() for call in own]
    tools = stems(" ".join({call.tool for call in calls}))
    return any(call.sql for call in calls) or not tools.isdisjoint(stems(clip(outline.run.prompt)))


def _any_changes(
    steps: list[StepFacts], files: list[Draft], changing: list[int], request: str
) -> list[Draft]:
    if lasting := products.lasting(files):
        return products.mentioning_outputs(lasting, steps, request) or lasting
    return [Draft(at, "", steps[at].key, "other", "set out to change something") for at in changing]


def _is_empty(step: StepFacts) -> bool:
    if step.call:
        return step.idle or signs_off(step)
    text = step.action
    return bool(PROGRAM_OUTPUT.match(text)) or (len(text) < 40 and len(words(text)) < _FEW_WORDS)


def _director(steps: Sequence[StepFacts]) -> str | None:
    """The agent who opens and takes about every other turn, without acting itself."""
    first = speaker(steps[0])
    own = [step for step in steps if speaker(step) == first]
    leads = max(_DIRECTING_TURNS, _DIRECTING_SHARE * len(steps)) <= len(own)
    return first if leads and not any(step.call for step in own) else None
