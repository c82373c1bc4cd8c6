"""A failed run as the diagnosis reads it: what kind of run it is, and who did the work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import PROGRAM_OUTPUT, StepFacts, clip, facts_of
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis import products
from rl_reward_pipeline.diagnosis.products import Draft
from rl_reward_pipeline.diagnosis.tracing import Answer, final_answer, own_text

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
    kind: RunKind = "answer"
    drafts: list[Draft] = field(default_factory=list)
    changes: dict[int, list[Operation]] = field(default_factory=dict)  # to records, by position
    answer: Answer | None = None


def outline_of(run: Trajectory) -> Outline:
    """The run's own content says what kind it is, never its file or format."""
    steps = facts_of(run)
    outline = Outline(run, steps, [own_text(step) for step in steps])
    team = len({speaker(step) for step in steps} - {""}) > 1
    # A harness that nudges the agent on says the same each time.
    replies = {step.reply for step in steps if step.reply and not step.call}
    _find_product(outline, with_person=not team and len(replies) > 1)
    if team and not outline.changes:
        outline.kind = "team"
    return outline


def speaker(step: StepFacts) -> str:
    """The agent's name, without a note such as "(thinking)" after it."""
    return (step.logged.agent or "").partition("(")[0].strip()


def bystanders(outline: Outline) -> list[bool]:
    """For each step, whether it does none of the work: it idles, relays, signs off or directs."""
    steps = outline.steps
    director = _director(steps) if outline.kind == "team" else None
    aside = [
        step.idle if step.call else speaker(step) == director or _says_nothing(step.action)
        for step in steps
    ]
    for draft in outline.drafts:
        aside[draft.at] = False
    if outline.answer and outline.kind != "team":
        aside[outline.answer.at] = False
    return aside


def hands_on_request(outline: Outline) -> bool:
    """Whether the first step of several agents repeats the request for the others."""
    if outline.kind != "team" or any(draft.at == 0 for draft in outline.drafts):
        return False
    asked = set(words(clip(outline.run.prompt)))
    return len(asked.intersection(words(outline.written[0]))) > _RESTATED * len(asked)


def _find_product(outline: Outline, with_person: bool) -> None:
    """The surest sign comes first. A run that answers a question may write files on its way."""
    steps, request = outline.steps, outline.run.prompt
    changing = [at for at, step in enumerate(steps) if step.changes]
    answer = final_answer(steps, outline.written)
    stated = answer is not None and answer.stated
    drafts = products.requested_files(steps, request) if changing else []
    if changing and not stated:
        requested = {draft.name for draft in drafts}
        drafts += [draft for draft in products.edited_files(steps) if draft.name not in requested]
    drafts = drafts or products.written_code(steps, request)
    changes = {at: calls for at in changing if (calls := products.record_changes(steps[at]))}
    serves = with_person and not changing and any(step.call for step in steps)
    if not drafts and not stated and (changes or serves):
        outline.kind, outline.changes = "records", changes
        return
    if changing and not drafts and not stated and not (answer and "?" in request):
        drafts = products.other_files(steps) or [
            Draft(at, steps[at].key, steps[at].key, False, "made a change") for at in changing
        ]
    if drafts:
        outline.kind, outline.drafts = "deliverable", sorted(drafts)
    else:
        outline.answer = answer


def _says_nothing(text: str) -> bool:
    return PROGRAM_OUTPUT.match(text) is not None or (
        len(text) < 40 and len(words(text)) < _FEW_WORDS
    )


def _director(steps: Sequence[StepFacts]) -> str | None:
    """The agent who opens and takes about every other turn, without acting itself."""
    first = speaker(steps[0])
    own = [step for step in steps if speaker(step) == first]
    leads = max(_DIRECTING_TURNS, _DIRECTING_SHARE * len(steps)) <= len(own)
    return first if leads and not any(step.call for step in own) else None
