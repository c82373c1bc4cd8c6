"""The facts of each step of a run: what was tried, and what came of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import msgspec

from rl_reward_pipeline.core.facts.effects import Write
from rl_reward_pipeline.core.facts.exit_codes import exit_code
from rl_reward_pipeline.core.facts.failure import reports_failure
from rl_reward_pipeline.core.facts.operations import (
    Operation,
    merged,
    operation_of,
    written_operation,
)
from rl_reward_pipeline.core.trajectory import (
    Step,
    StepStatus,
    ToolCall,
    Trajectory,
    replace_in_step,
)

NOT_REACHED = "the run ended before this step"

PROGRAM_OUTPUT = re.compile(
    r"\W{0,5}(?:exit[ _]?code|return[ _]?code|observation|code output|tool_response|traceback)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Pp]lease|[Tt]hanks?|[Yy]es)\b|[我请谢私]")
_NOTHING = re.compile(r"|\[\]|\{\}|null|none|no (?:results?|matches|rows|output)\b.{0,40}", re.I)
_CLIP = 2000
_EDITS = ("search_replace", "file_write")


class StepFacts(msgspec.Struct, frozen=True):
    """A step that was reached."""

    index: int
    logged: Step
    action: str  # the message and the call, clipped
    call: Operation | None  # None for a step that only talks
    key: str  # equal for steps that do the same
    result: str | None
    reply: str  # what a person said next
    failed: bool
    changes: bool  # it sets out to; `call.effect.may_change` is wider
    idle: bool
    empty: bool  # a look-up that found nothing; a change often has nothing to say

    @property
    def structured(self) -> bool:
        """A call with named fields, which attempts that mean the same will spell the same."""
        return bool(self.call and self.call.command is None and self.logged.kind not in _EDITS)

    @property
    def reads(self) -> tuple[str, ...]:
        return self.call.reads if self.call else ()

    @property
    def writes(self) -> tuple[Write, ...]:
        return self.call.effect.writes if self.call else ()


# By the `id` of a run's steps, which it shares with its copies under another outcome, and by
# whether it is scripted. Each entry holds the steps, so that the id cannot pass to others.
_Known = dict[tuple[int, bool], tuple[tuple[Step, ...], list[StepFacts]]]
_REMEMBERED: ContextVar[_Known] = ContextVar("facts")


def facts_of(run: Trajectory) -> list[StepFacts]:
    """The list may be shared with other callers."""
    remembered, key = _REMEMBERED.get({}), (id(run.steps), run.scripted)
    if key not in remembered:
        reached = [index for index, step in enumerate(run.steps) if step.status != "not_reached"]
        remembered[key] = run.steps, [_facts(run, index) for index in reached]
    return remembered[key][1]


@contextmanager
def remembering_facts() -> Iterator[None]:
    """Within it, each run's facts are worked out once, for all who ask."""
    token = _REMEMBERED.set(_REMEMBERED.get({}))
    try:
        yield
    finally:
        _REMEMBERED.reset(token)


def operation_in(step: Step) -> Operation | None:
    """All of a step's calls as one, or the code in a message that a program answered."""
    if len(step.calls) == 1:
        return operation_of(step.calls[0])
    if step.calls:
        return merged([operation_of(call) for call in step.calls])
    return written_operation(step.text) if step.status in ("ok", "failed") else None


def call_failed(call: ToolCall) -> bool:
    return reports_failure(call.result or "", call.failed, partial(operation_of, call))


def with_statuses(steps: Sequence[Step]) -> tuple[Step, ...]:
    """A logged run's steps with their statuses. One that is given stands for the log's own flag."""
    dialogue = _is_dialogue(steps)
    statuses = (_status(steps, index, dialogue) for index in range(len(steps)))
    return tuple(
        step if status == step.status else replace_in_step(step, status=status)
        for step, status in zip(steps, statuses, strict=True)
    )


def clip(text: str) -> str:
    return text if len(text) <= _CLIP else f"{text[: _CLIP // 2]} {text[-_CLIP // 2 :]}"


def _status(steps: Sequence[Step], index: int, dialogue: bool) -> StepStatus:
    step = steps[index]
    if step.status in ("failed", "not_reached"):
        return step.status
    failures = [call_failed(call) for call in step.calls if call.result is not None or call.failed]
    results = [reply.content for reply in step.replies if reply.role == "tool"]
    if not failures and not results:
        answer = _answer(steps, index)
        if answer is not None and (not dialogue or _is_from_program(answer, step)):
            results = [answer]
    if results:
        flag = False if step.status == "ok" else None
        asked = partial(_asked, step)
        failures += [reports_failure(result, flag, asked) for result in results]
    return "failed" if any(failures) else "ok" if failures else step.status


def _is_from_program(answer: str, step: Step) -> bool:
    asked_to_run = step.calls or "```" in step.text
    return bool(PROGRAM_OUTPUT.match(answer) or (asked_to_run and exit_code(answer) is not None))


def _asked(step: Step) -> Operation:
    return operation_in(step) or written_operation(step.text)


def _answer(steps: Sequence[Step], index: int) -> str | None:
    """What came back to a step that no tool answered."""
    if (reply := steps[index].reply) is not None:
        return reply
    # Among several agents, one may do nothing but run the others' code.
    following = steps[index + 1].text if index + 1 < len(steps) else ""
    return following if PROGRAM_OUTPUT.match(following) else None


def _is_dialogue(steps: Sequence[Step]) -> bool:
    """Whether a person writes the user's turns. Some harnesses return results as the user."""
    if any(step.result is not None for step in steps):
        return True
    answered = [step for step in steps if step.replies]
    personal = sum(
        step.text.rstrip().endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))
        or bool(_PERSONAL.search(step.reply or "", 0, 60))
        for step in answered
    )
    return personal * 2 >= len(answered)


def _facts(run: Trajectory, index: int) -> StepFacts:
    step = run.steps[index]
    result, reply = step.result, (step.reply or "") if step.replies else ""
    if result is None and step.status != "unknown":
        result, reply = _answer(run.steps, index), ""
    call = operation_in(step)
    action = clip(f"{step.text} {call.text}" if call and step.calls else step.text)
    # A script's verdict on a step is final, and what it prints for each is much the same.
    result = None if result is None or (run.scripted and step.status == "ok") else result.strip()
    changes = step.kind in _EDITS or (call is not None and call.effect.changes)
    key = call.text if call else step.text.strip()
    idle = call.effect.idle if call else not key
    empty = not changes and result is not None and _NOTHING.fullmatch(result) is not None
    failed = step.status == "failed"
    return StepFacts(index, step, action, call, key, result, reply, failed, changes, idle, empty)
