"""A failed run as the diagnosis reads it: what kind of run it is, and who did the work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import PROGRAM_OUTPUT, StepFacts, clip
from rl_reward_pipeline.core.patterns import Hinted, name_test
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import stems, words
from rl_reward_pipeline.diagnosis import products
from rl_reward_pipeline.diagnosis.lost_input import lost_input
from rl_reward_pipeline.diagnosis.products import Draft
from rl_reward_pipeline.diagnosis.tracing import (
    Answer,
    bare_answer,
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
_RESEARCH_SHARE = 1 / 3
_is_web_tool = name_test(
    r"web|brows|visit|google|wiki|arxiv|crawl|scrape|serp|internet|url|(?:^|_)page(?:_|$)"
    r"|^(?:search|fetch)$"
)
_WEB_CALL = Hinted(
    r"web_?search|visit_\w*page|<search>|(?<![\w.])search[\[(]|\bhttps?://(?!localhost|127\.|0\.)",
    hints="search|visit_|http",
)
_AID = re.compile(r"note|finding|task_?list|scratch|sandbox|brows|viewport|context", re.IGNORECASE)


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
    researches = not outline.conferring and _researches(steps)
    stated = stated_answer(steps, outline.written)
    changing = [at for at, step in enumerate(steps) if products.does_work(step)]
    files = products.not_undone(products.file_drafts(steps), steps) if changing else []
    if stated or researches:
        files = [draft for draft in files if not products.is_fetched(draft, steps)]
    if drafts := _deliverable(files, steps, request, with_edits=not stated):
        # A report of research is as likely to be wrong for what was read as for what was written.
        outline.kind, outline.drafts = "answer" if researches else "deliverable", drafts
        return
    code = products.written_code(steps, request) if outline.conferring or not changing else []
    changes = _record_changes(outline, changing, researches)
    serves = not researches and _serves_a_person(outline) and (changes or not (changing or stated))
    if serves or (
        changes and not (stated or code) and _were_asked_for(changes, outline, researches)
    ):
        outline.kind, outline.changes = "records", changes
        return
    # From here on it is a guess, so the kind stays `answer`, which has the most modest weights.
    if researches:
        stated = stated or bare_answer(steps)
    else:
        answers = stated or ("?" in request and (outline.conferring or not steps[-1].call))
        outline.drafts = code or ([] if answers else _any_changes(steps, files, changing, request))
    if not outline.drafts:
        outline.answer = final_answer(steps, outline.written, stated, outline.run)


def _researches(steps: list[StepFacts]) -> bool:
    """Whether a good part of the run's calls search or read the web."""
    calls = [step.call for step in steps if step.call]
    on_the_web = sum(
        bool(_is_web_tool(call.tool) or _WEB_CALL.search(call.text[:500]))
        for call in calls
        if not call.sql
    )
    return on_the_web > _RESEARCH_SHARE * len(calls)


def _deliverable(
    files: list[Draft], steps: list[StepFacts], request: str, *, with_edits: bool
) -> list[Draft]:
    drafts = products.requested(files, steps, request) if files else []
    known = {(draft.at, draft.name) for draft in drafts}
    edits = products.of_existing_files(files, steps) if files and with_edits else []
    drafts += [draft for draft in edits if (draft.at, draft.name) not in known]
    lost = lost_input(steps) if files else None
    return sorted([*drafts, lost] if lost else drafts)


def _record_changes(
    outline: Outline, changing: list[int], researches: bool
) -> dict[int, list[Operation]]:
    """Less a researcher's notes and browser, and what one agent addresses to another."""
    team = {speaker(step) for step in outline.steps} - {""} if outline.conferring else set()

    def counts(call: Operation) -> bool:
        return team.isdisjoint(call.values) and not (researches and _AID.search(call.tool))

    found = {at: [*filter(counts, products.record_changes(outline.steps[at]))] for at in changing}
    return {at: calls for at, calls in found.items() if calls}


def _serves_a_person(outline: Outline) -> bool:
    """A harness that nudges the agent on says the same each time."""
    replies = {step.reply for step in outline.steps if step.reply and not step.call}
    return len(replies) > 1 and not outline.conferring and any(step.call for step in outline.steps)


def _were_asked_for(
    changes: dict[int, list[Operation]], outline: Outline, researches: bool
) -> bool:
    """A browser's clicks and a team's messages look like changes too, on the way to an answer."""
    few = 3 * len(changes) <= sum(step.call is not None for step in outline.steps)
    if not outline.conferring and not (few and (researches or "?" in outline.run.prompt)):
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
