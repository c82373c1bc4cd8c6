"""What a run was to leave behind, and the steps that made it: files, code or changed records."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rl_reward_pipeline.core.facts.operations import Operation, operation_of
from rl_reward_pipeline.core.facts.python_code import files_written_by
from rl_reward_pipeline.core.facts.steps import StepFacts

_FILE_NAME = re.compile(r"[\w+-][\w.+-]*")
_SCRATCH = re.compile(
    r"(?:^|/)(?:te?mp|tests?)/|(?:^|[/_-])(?:tests?|repro\w*|debug\w*|te?mp|scratch|check|verify"
    r"|todo|notes?|plan)[\d_.-][^/]*$|\.(?:log|bak|orig|patch|diff)$"
)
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
    content: str
    whole: bool
    how: str  # what the step did, as a phrase


def requested_files(steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Writes to a file that the request names, or of a program that writes one."""
    written = list(_written(steps))
    named = {name.rstrip(".") for name in _FILE_NAME.findall(request)} if written else set()
    drafts = []
    for draft in written:
        if file_name(draft.name) in named:
            drafts.append(draft._replace(how=f"{draft.how}, which the request names"))
        elif stem := _named_stem(draft.name, named):
            drafts.append(draft._replace(how=f"{draft.how}, for the request's {stem}"))
        elif not _SCRATCH.search(draft.name.rpartition("/")[2]):
            outputs = [path for path in files_written_by(draft.content) if file_name(path) in named]
            if outputs:
                drafts.append(
                    draft._replace(how=f"{draft.how}, a program that writes {outputs[0]}")
                )
    # What a command's output or a copy fills a file with was decided elsewhere.
    return [draft for draft in drafts if draft.content] or [
        draft for draft in drafts if not _SCRATCH.search(draft.name)
    ]


def edited_files(steps: Sequence[StepFacts]) -> list[Draft]:
    """Changes to files that were there before the run, as in mending a repository."""
    first_read: dict[str, int] = {}
    for at, step in enumerate(steps):
        for path in step.call.effect.reads if step.call else ():
            first_read.setdefault(file_name(path), at)
    found: dict[str, bool] = {}
    drafts = []
    for draft in other_files(steps):
        name = file_name(draft.name)
        if found.setdefault(name, not draft.whole or first_read.get(name, draft.at) < draft.at):
            drafts.append(draft)
    return drafts


def other_files(steps: Sequence[StepFacts]) -> list[Draft]:
    """Writes to any file that does not look like a test or a scratch file."""
    return [draft for draft in _written(steps) if not _SCRATCH.search(draft.name)]


def written_code(steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Where the request is for code, the messages that define some."""
    drafts = []
    for at, step in enumerate(steps):
        text = step.logged.text
        code = "\n".join(_CODE_BLOCK.findall(text)) if "```" in text else text
        if code and (names := _DEFINITION.findall(code)):
            name = next((name for name in names[:50] if f"{name}(" in request), names[0])
            drafts.append(Draft(at, name, code, True, f"wrote the code of {name}"))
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


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _written(steps: Sequence[StepFacts]) -> Iterator[Draft]:
    for at, step in enumerate(steps):
        if step.call and not step.call.sql:
            for write in step.writes:
                if write.mode in ("whole", "append", "edit"):
                    whole = write.mode == "whole"
                    how = f"{'wrote' if whole else 'edited'} {write.path}"
                    yield Draft(at, write.path, write.content or "", whole, how)


def _named_stem(path: str, named: set[str]) -> str | None:
    """`cli_tool.c` counts where `cli_tool` is asked for, but not `test.py` for the word "test"."""
    stem = file_name(path).rpartition(".")[0]
    return stem if ("_" in stem or "-" in stem) and stem in named else None
