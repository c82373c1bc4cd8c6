"""What a run was to leave behind, and the steps that made it: files, code or changed records."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rl_reward_pipeline.core.facts.effects import WriteMode
from rl_reward_pipeline.core.facts.failure import was_not_run
from rl_reward_pipeline.core.facts.operations import Operation, operation_of
from rl_reward_pipeline.core.facts.programs import COPIERS, HTTP_CLIENTS
from rl_reward_pipeline.core.facts.python_code import files_written_by
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.patterns import Hinted, name_test

_PATH = re.compile(r"[\w./+-]+")
_FILE_NAME = re.compile(r"[\w-]{2,}\.[a-z]\w{0,5}")
_MOST_FILES = 20  # each is sought in the whole run
_THROWAWAY = r"(?:tests?|testing|repro\w*|debug\w*|te?mp|scratch)"
_SCRATCH = re.compile(
    rf"(?:^|/){_THROWAWAY}/|(?:^|[/_-])(?:{_THROWAWAY}|check|verify|todo|notes?|plan)[\d_.-][^/]*$"
    r"|\.(?:log|bak|orig|patch|diff)$"
)
_VERBS = {"whole": "wrote", "append": "added to", "edit": "edited"}
_TRIED = {"whole": "set out to write", "append": "set out to add to", "edit": "set out to edit"}
_CODE_BLOCK = re.compile(r"```[^\n`]{0,30}\n(.+?)(?:```|\Z)", re.DOTALL)
_DEFINITION = Hinted(
    r"(?:\b|\\n)(?:def|class|function|func|fn) (?![Tt]est)(\w+) ?[(:{]",
    hints="def |class |function |func |fn ",
)
_READS_INPUT = Hinted(
    r"(?<![\w.])input\(\)|\bsys\.stdin\b|\bcin ?>>|\bscanf\(|System\.in\b",
    hints="input()|sys.stdin|>>|scanf(|system.in",
)
_ASKS_FOR_CODE = re.compile(
    r"\bdef \w+\(|\b(?:should|and|must) return\b"
    r"|\b(?:write|implement|create|develop|build|design|complete|fix|make)\b[^.?!]{0,80}"
    r"\b(?:function|program|script|class|code|method|algorithm|app|application|game|software)\b",
    re.IGNORECASE,
)
# These keep the agent's own notes, or pass the turn. They change nothing that was asked for.
_keeps_books = name_test(
    r"answer|submit$|todo|^(?:update|create|write)_?plan$|memory|transfer_to\w*agent|hand_?off"
)


class Draft(NamedTuple):
    """One writing of a deliverable, in whole or in part, or the loss of an input."""

    at: int  # a position among the run's steps
    name: str  # of the file, or of what a block of code defines
    content: str  # the new text, or the program that makes it
    mode: WriteMode
    how: str  # what the step did, as a phrase


def file_drafts(steps: Sequence[StepFacts]) -> list[Draft]:
    """Every write to a file. To write a program that writes one counts for both."""
    drafts = []
    for at, step in enumerate(steps):
        ran = step.call and not step.call.sql and not was_not_run(step.result or "")
        verbs = _TRIED if step.failed else _VERBS
        for write in step.writes if ran else ():
            path, content = write.path, write.content or ""
            if write.mode == "other" and content:
                drafts.append(Draft(at, path, content, "other", f"ran code to write {path}"))
            elif write.mode in _VERBS:
                drafts.append(Draft(at, path, content, write.mode, f"{verbs[write.mode]} {path}"))
                for output in () if _SCRATCH.search(file_name(path)) else files_written_by(content):
                    how = f"{verbs[write.mode]} {path}, a program that writes {output}"
                    drafts.append(Draft(at, output, content, "other", how))
    return drafts


def not_undone(drafts: Sequence[Draft], steps: Sequence[StepFacts]) -> list[Draft]:
    """Less those of a file that was later put back, unless their program then ran again."""
    restored: dict[str, int] = {}  # by path: the last position
    last_run: dict[str, int] = {}
    for at, step in enumerate(steps):
        if step.call and not was_not_run(step.result or ""):
            restored |= {_rooted(path): at for path in step.call.effect.restores if not step.failed}
            last_run |= {file_name(path): at for path in step.call.effect.reads}
    # Version control puts back only the files that it has, so not those that the run made.
    tracked = {draft.name for draft in of_existing_files(drafts, steps)} if restored else set()

    def stands(draft: Draft) -> bool:
        own = _rooted(draft.name)
        folders = [own[: slash.end()] for slash in re.finditer("/", own) if draft.name in tracked]
        tails = [own[slash.start() :] for slash in re.finditer("/.", own)]
        undone = max((restored.get(path, -1) for path in (*folders, *tails)), default=-1)
        programs = {file_name(w.path) for w in steps[draft.at].writes} - {file_name(draft.name)}
        return undone <= draft.at or any(last_run.get(name, -1) >= undone for name in programs)

    return list(filter(stands, drafts)) if restored else list(drafts)


def is_fetched(draft: Draft, steps: Sequence[StepFacts]) -> bool:
    """A download or a copy, whose content is not the agent's work."""
    call = steps[draft.at].call
    programs = call.effect.programs if call else ()
    return not draft.content and not (COPIERS | HTTP_CLIENTS).isdisjoint(programs)


def requested(drafts: Sequence[Draft], steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Those of a file that the request names. A copy or an output was decided further up."""
    found = named_in(drafts, request)
    return [draft for draft in found if draft.content] or _with_inputs(found, drafts, steps)


def named_in(drafts: Sequence[Draft], request: str) -> list[Draft]:
    named = defaultdict(list)
    for path in set(_PATH.findall(request)) if drafts else ():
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
        elif stem in named and re.search(r"[_-].*\.", name) and not _SCRATCH.search(name):
            found.append(draft._replace(how=f"{draft.how}, for the request's {stem}"))
    return found


def _with_inputs(
    outputs: Sequence[Draft], drafts: Sequence[Draft], steps: Sequence[StepFacts]
) -> list[Draft]:
    """Walks back through the files that each step read or ran, to the steps that wrote them."""
    ends = {(draft.at, draft.name): draft for draft in lasting(outputs)}
    needed: dict[str, int] = {}  # by a file's stem, since a program runs under that: who used it
    found = []
    for draft in reversed(drafts):
        user = needed.get(_stem(draft.name))
        if end := ends.get((draft.at, draft.name)):
            found.append(end)
        elif user is not None and "test" not in _stem(draft.name):
            found.append(draft._replace(how=f"{draft.how}, which step {user} went on to use"))
        else:
            continue
        step = steps[draft.at]
        if step.call and not draft.content:
            used = (*step.call.effect.reads, *step.call.effect.programs)
            written = {_stem(write.path) for write in step.writes}
            needed |= {stem: step.index for stem in map(_stem, used) if stem not in written}
    return found[::-1]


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


def mentioning_outputs(
    drafts: Sequence[Draft], steps: Sequence[StepFacts], request: str
) -> list[Draft]:
    """Those that mention a file of the request which no result has shown, so is yet to be made."""
    paths = dict.fromkeys(file_name(path.rstrip(".")) for path in _PATH.findall(request))
    found = set()
    for name in [name for name in paths if _FILE_NAME.fullmatch(name)][:_MOST_FILES]:
        shown = next((at for at, s in enumerate(steps) if name in (s.result or "")), len(steps))
        mentioning = [draft for draft in drafts if name in draft.content]
        if mentioning and mentioning[0].at <= shown:
            found.update(mentioning)
    return sorted(found)


def lasting(drafts: Sequence[Draft]) -> list[Draft]:
    """Those of a file that does not look like a test or a scratch file."""
    return [draft for draft in drafts if not _SCRATCH.search(draft.name)]


def written_code(steps: Sequence[StepFacts], request: str) -> list[Draft]:
    """Where the request is for code, the messages that define some.

    A program that reads standard input is for someone else to run, however it was asked for.
    """
    drafts, programs = [], []
    for at, step in enumerate(steps):
        text = step.logged.text
        code = "\n".join(_CODE_BLOCK.findall(text)) if "```" in text else text
        if "```" in text and _READS_INPUT.search(code):
            programs.append(Draft(at, "the program", code, "whole", "wrote the program"))
        if code and (names := _DEFINITION.findall(code)):
            name = next((name for name in names[:50] if f"{name}(" in request), names[0])
            drafts.append(Draft(at, name, code, "whole", f"wrote the code of {name}"))
    if not drafts or not _ASKS_FOR_CODE.search(request):
        return programs
    return [draft for draft in drafts if f"{draft.name}(" in request] or programs or drafts


def calls_in(step: StepFacts) -> list[Operation]:
    if len(step.logged.calls) > 1:
        return [operation_of(call) for call in step.logged.calls]
    return [step.call] if step.call else []


def changes_in(step: StepFacts) -> list[Operation]:
    """The step's calls that set out to change something."""
    return [call for call in calls_in(step) if call.effect.changes] if step.changes else []


def does_work(step: StepFacts) -> bool:
    """Whether the step sets out to change something besides the agent's own notes or turn."""
    if not step.changes or was_not_run(step.result or ""):
        return False
    changes = changes_in(step)
    return not changes or not all(_keeps_books(call.tool) for call in changes)


def record_changes(step: StepFacts) -> list[Operation]:
    """The step's calls that change a record: a booking, a message, a table's row."""
    return [
        call
        for call in changes_in(step)
        if (call.sql or not is_free_text(call)) and not _keeps_books(call.tool)
    ]


def is_free_text(call: Operation) -> bool:
    """A command or a file's text, which attempts that mean the same may spell differently."""
    return call.command is not None or bool(call.effect.writes)


def _rooted(path: str) -> str:
    """With a slash at each end, so that parts of it compare as whole names."""
    return "/".join(["", *(part for part in path.split("/") if part not in ("", ".")), ""])


def _stem(path: str) -> str:
    return file_name(path).partition(".")[0]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]
