"""What a run was to leave behind, and the steps that made it: files, code or changed records."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rl_reward_pipeline.core.facts.effects import WriteMode
from rl_reward_pipeline.core.facts.operations import Operation, operation_of
from rl_reward_pipeline.core.facts.python_code import files_written_by
from rl_reward_pipeline.core.facts.steps import StepFacts

_PATH = re.compile(r"[\w./+-]+")
_THROWAWAY = r"(?:tests?|testing|repro\w*|debug\w*|te?mp|scratch)"
_SCRATCH = re.compile(
    rf"(?:^|/){_THROWAWAY}/|(?:^|[/_-])(?:{_THROWAWAY}|check|verify|todo|notes?|plan)[\d_.-][^/]*$"
    r"|\.(?:log|bak|orig|patch|diff)$"
)
_VERBS = {"whole": "wrote", "append": "added to", "edit": "edited"}
_CODE_BLOCK = re.compile(r"```[^\n`]{0,30}\n(.+?)(?:```|\Z)", re.DOTALL)
_DEFINITION = re.compile(r"(?:\b|\\n)(?:def|class|function|func|fn) (?![Tt]est)(\w+) ?[(:{]")
_ASKS_FOR_CODE = re.compile(
    r"\bdef \w+\(|\b(?:write|implement|create|develop|build|design|complete|fix|make)\b[^.?!]{0,80}"
    r"\b(?:function|program|script|class|code|method|algorithm|app|application|game|software)\b",
    re.IGNORECASE,
)
# These keep the agent's own notes, or pass the turn. They change nothing that was asked for.
_BOOKKEEPING = re.compile(
    r"answer|submit$|todo|(?<![a-z])plan(?:ning)?(?![a-z])|memory|transfer_to|hand_?off", re.I
)


class Draft(NamedTuple):
    """One writing of a deliverable, in whole or in part."""

    at: int  # a position among the run's steps
    name: str  # of the file, or of what a block of code defines
    content: str  # the new text, or the program that makes it
    mode: WriteMode
    how: str  # what the step did, as a phrase


def file_drafts(steps: Sequence[StepFacts]) -> list[Draft]:
    """Every write to a file. To write a program that writes one counts for both."""
    drafts = []
    for at, step in enumerate(steps):
        for write in step.writes if step.call and not step.call.sql else ():
            path, content = write.path, write.content or ""
            if write.mode == "other" and content:
                drafts.append(Draft(at, path, content, "other", f"ran code to write {path}"))
            elif write.mode in _VERBS:
                drafts.append(Draft(at, path, content, write.mode, f"{_VERBS[write.mode]} {path}"))
                for output in () if _SCRATCH.search(file_name(path)) else files_written_by(content):
                    how = f"{_VERBS[write.mode]} {path}, a program that writes {output}"
                    drafts.append(Draft(at, output, content, "other", how))
    return drafts


def requested(drafts: Sequence[Draft], steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Those of a file that the request names."""
    named = defaultdict(list)
    for path in set(_PATH.findall(request)):
        if name := file_name(path.rstrip(".")):
            named[name].append(f"/{path.strip('./')}")
    found = []
    for draft in drafts:
        own, name = f"/{draft.name.lstrip('./')}", file_name(draft.name)
        stem = _stem(name)
        if any(own.endswith(path) or path.endswith(own) for path in named.get(name, ())):
            if own in named[name] or not _SCRATCH.search(draft.name.removesuffix(name)):
                found.append(draft._replace(how=f"{draft.how}, which the request names"))
        # `cli_tool.c` counts where `cli_tool` is asked for, but not `test.py` for the word "test".
        elif (
            ("_" in stem or "-" in stem)
            and stem != name
            and stem in named
            and not _SCRATCH.search(name)
        ):
            found.append(draft._replace(how=f"{draft.how}, for the request's {stem}"))
    if with_content := [draft for draft in found if draft.content]:
        return with_content
    return [*lasting(found), *_made_from(lasting(found), drafts, steps)]


def _made_from(
    outputs: Sequence[Draft], drafts: Sequence[Draft], steps: Sequence[StepFacts]
) -> list[Draft]:
    """What a copy or a command's output puts in a file was decided in the file that it used."""
    used = {}
    for output in outputs:
        if call := steps[output.at].call:
            used |= {_stem(path): output for path in (*call.effect.reads, *call.effect.programs)}
    return [
        draft._replace(how=f"{draft.how}, used at step {steps[made.at].index} to make {made.name}")
        for draft in drafts
        if draft.content and (made := used.get(_stem(draft.name))) and draft.at <= made.at
    ]


def of_existing_files(drafts: Sequence[Draft], steps: Sequence[StepFacts]) -> list[Draft]:
    """Those of a file that was there before the run, as in mending a repository."""
    first_read: dict[str, int] = {}
    for at, step in enumerate(steps):
        for path in step.call.effect.reads if step.call else ():
            first_read.setdefault(file_name(path), at)
    existed: dict[str, bool] = {}
    for draft in drafts:
        name = file_name(draft.name)
        existed.setdefault(name, draft.mode == "edit" or first_read.get(name, draft.at) < draft.at)
    return [draft for draft in lasting(drafts) if draft.content and existed[file_name(draft.name)]]


def lasting(drafts: Sequence[Draft]) -> list[Draft]:
    """Those of a file that does not look like a test or a scratch file."""
    return [draft for draft in drafts if not _SCRATCH.search(draft.name)]


def written_code(steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Where the request is for code, the messages that define some."""
    drafts = []
    for at, step in enumerate(steps):
        text = step.logged.text
        code = "\n".join(_CODE_BLOCK.findall(text)) if "```" in text else text
        if code and (names := _DEFINITION.findall(code)):
            name = next((name for name in names[:50] if f"{name}(" in request), names[0])
            drafts.append(Draft(at, name, code, "whole", f"wrote the code of {name}"))
    if not drafts or not _ASKS_FOR_CODE.search(request):
        return []
    return [draft for draft in drafts if f"{draft.name}(" in request] or drafts


def record_changes(step: StepFacts) -> list[Operation]:
    """The step's calls that set out to change a record: a booking, a message, a table's row."""
    if not step.changes or not step.call:
        return []
    calls = [operation_of(call) for call in step.logged.calls] or [step.call]
    return [
        call
        for call in calls
        if call.effect.changes
        and (call.sql or (call.command is None and not call.effect.writes))
        and not _BOOKKEEPING.search(call.tool)
    ]


def _stem(path: str) -> str:
    return file_name(path).partition(".")[0]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]
