"""Lining a row's results up with the steps that its executor took from the instruction."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Step, StepStatus, ToolCall, replace_in_step
from rl_reward_pipeline.sources.instructions.actions import Action, as_step
from rl_reward_pipeline.sources.queue.failures import implied_status
from rl_reward_pipeline.sources.queue.outcomes import Ending
from rl_reward_pipeline.sources.queue.results import Entry
from rl_reward_pipeline.sources.queue.rows import QueueRow

_EDITS_FIRST_SINCE = datetime(2026, 2, 11, tzinfo=UTC)


def aligned_steps(
    row: QueueRow, ending: Ending, actions: Sequence[Action], agent: str | None
) -> tuple[list[Step], list[str]]:
    """The steps in the order that they ran, and findings about their results."""
    steps = [as_step(action, agent) for action in actions]
    entries = ending.entries
    if not entries:
        status = _status_without_results(row, ending, len(steps))
        return [_with_status(step, status) for step in steps], []
    if not steps:
        return [_from_entry(entry, agent) for entry in entries], []
    orders = [steps]
    if row.started_at and row.started_at < _EDITS_FIRST_SINCE:
        orders.append([as_step(one, agent) for one in sorted(actions, key=lambda one: one.line)])
    ordered = next((order for order in orders if _starts_with(order, entries)), None)
    if ordered is None:
        results, planned = counted(len(entries), "result"), counted(len(steps), "step")
        return steps, [f"Not lined up: {results} cannot be matched to {planned} by type and path."]
    done, rest = list(map(_with_result, ordered, entries)), ordered[len(entries) :]
    if entries[-1].ok is False:
        return done + [_with_status(step, "not_reached") for step in rest], []
    gap = f"No result: the row reports {len(entries)} of {counted(len(steps), 'step')}."
    return done + rest, [gap] if rest else []


def _status_without_results(row: QueueRow, ending: Ending, step_count: int) -> StepStatus:
    if ending.state == "failed":
        return implied_status(ending.error, step_count)
    if ending.state == "completed":
        none_ran = ending.result.get("steps_executed") == [] and not row.has_artifacts
        return "not_reached" if none_ran else "unknown"
    if ending.state == "waiting" or (ending.state == "cancelled" and row.started_at is None):
        return "not_reached"
    return "unknown"


def _starts_with(steps: Sequence[Step], entries: Sequence[Entry]) -> bool:
    return len(entries) <= len(steps) and all(map(_matches, steps, entries))


def _matches(step: Step, entry: Entry) -> bool:
    if entry.kind not in (None, step.kind):
        return False
    if step.target is None or entry.subject is None:
        return True
    # The executor puts a relative path under its own root.
    return entry.subject == step.target or (
        not step.target.startswith("/")
        and entry.subject.endswith("/" + step.target.removeprefix("./"))
    )


def _with_status(step: Step, status: StepStatus, output: str | None = None) -> Step:
    failed = {"ok": False, "failed": True}.get(status)
    return replace_in_step(
        step, status=status, calls=(replace(step.calls[0], result=output, failed=failed),)
    )


def _with_result(step: Step, entry: Entry) -> Step:
    status: StepStatus = "unknown" if entry.ok is None else "ok" if entry.ok else "failed"
    return _with_status(replace_in_step(step, warnings=entry.warnings), status, entry.output)


def _from_entry(entry: Entry, agent: str | None) -> Step:
    """A step of which only the result is known."""
    kind = entry.kind or "tool_call"
    name = (entry.name or "step") if kind == "tool_call" else kind
    arguments = msgspec.json.encode({"target": entry.subject} if entry.subject else {}).decode()
    target = name if kind == "tool_call" else entry.subject
    step = Step(calls=(ToolCall(name, arguments),), kind=kind, target=target, agent=agent)
    return _with_result(step, entry)
