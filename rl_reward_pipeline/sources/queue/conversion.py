"""One row as a trajectory, in the executor's view."""

from collections.abc import Sequence

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask, mask_identifier
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Message, QueueAttempt, Rejection, Step, Trajectory
from rl_reward_pipeline.sources.instructions.actions import Action
from rl_reward_pipeline.sources.instructions.author import authors_actions
from rl_reward_pipeline.sources.instructions.executor import executors_actions
from rl_reward_pipeline.sources.instructions.findings import compare_views
from rl_reward_pipeline.sources.queue.alignment import aligned_steps
from rl_reward_pipeline.sources.queue.attempts import attempt_id, attempt_of
from rl_reward_pipeline.sources.queue.earlier import after_attempt, marked
from rl_reward_pipeline.sources.queue.failures import excuse_for
from rl_reward_pipeline.sources.queue.inputs import RowInputs
from rl_reward_pipeline.sources.queue.instruction import other_route
from rl_reward_pipeline.sources.queue.outcomes import (
    Ending,
    ending_of,
    is_from_earlier_attempt,
    label_of,
)
from rl_reward_pipeline.sources.queue.results import entries_of
from rl_reward_pipeline.sources.queue.rows import DeadLetter, QueueRow
from rl_reward_pipeline.sources.queue.settings import QueueSource


def records_of(inputs: RowInputs, source: QueueSource) -> list[Trajectory | Rejection]:
    """A row with an unreadable result or instruction is reported, and still gives a trajectory."""
    row = QueueRow.of(inputs.id, inputs.values)
    records: list[Trajectory | Rejection] = []
    try:
        run = _trajectory_of(row, inputs, source)
        records, cause = [run], "; ".join(attempt_of(run).unread)
    except DataError as error:
        cause = str(error)
    if cause:
        records.append(Rejection(source.name, row.id, cause, shorten(mask(row.title), 200)))
    return records


def _trajectory_of(row: QueueRow, inputs: RowInputs, source: QueueSource) -> Trajectory:
    """The row as a first attempt."""
    letter, text, root = inputs.letter, inputs.instruction, inputs.root
    ending, unread = ending_of(row, letter), list(row.problems)
    if inputs.instruction_fault:
        unread.append(mask(inputs.instruction_fault))
    agent = mask_identifier(row.agent) or None
    actions, findings = _plan(row, ending, text)
    steps, result_findings = aligned_steps(row, ending, actions, agent)
    steps = _after_unseen_attempts(row, letter, ending, actions, steps)
    label, reason = label_of(row, ending, inputs.child_statuses, source)
    excuse = _excuse(ending, steps) if label == "failure" else None
    task_id = str(row.id)
    prompt = "\n\n".join(part for part in (row.title, row.description, text) if part)
    ended_at = row.completed_at or (letter and letter.sent_at) or row.started_at
    return Trajectory(
        id=attempt_id(task_id, 1),
        task_id=task_id,
        steps=tuple(steps),
        context=(Message("user", mask(prompt)),),
        outcome={"success": 1.0, "failure": 0.0}.get(label),
        label=label,
        label_reason=f"{reason} (not the agent's fault: {excuse})" if excuse else reason,
        error=ending.error or None,
        agent_at_fault=excuse is None,
        parent_family=None if root == row.id else str(root),
        agent=agent,
        finished_at=ended_at if ending.ran_to_an_end else None,
        format="queue",
        findings=(*findings, *result_findings),
        queue_attempt=QueueAttempt(
            source.name, 1, ending.state, row.started_at, row.completed_at, tuple(unread)
        ),
    )


def _after_unseen_attempts(
    row: QueueRow,
    letter: DeadLetter | None,
    ending: Ending,
    actions: Sequence[Action],
    steps: list[Step],
) -> list[Step]:
    """A requeue leaves the last attempt's result, error or dead letter behind."""
    # A completed row is queued again only if its results were doubted, so only a failure's count.
    if row.result != ending.result and row.result.get("success") is False:
        left = Ending("failed", "", row.result, entries_of(row.result))
        return list(after_attempt(steps, aligned_steps(row, left, actions, None)[0]))
    own_letter = letter and ending.state == "failed" and not is_from_earlier_attempt(letter, row)
    requeued = ending.state == "waiting" and row.status != "blocked" and row.started_at is not None
    leftovers = row.result != ending.result or (row.error_message and ending.state != "failed")
    if leftovers or requeued or row.escalated or (letter and not own_letter):
        return [marked(step, "maybe") for step in steps]
    return steps


def _plan(row: QueueRow, ending: Ending, text: str) -> tuple[list[Action], list[str]]:
    """The written steps that the executor runs for this row, and findings about them."""
    if not text:
        return [], []
    if not ending.entries and (
        row.parameters.get("teg_expanded") or ending.result.get("executed_by")
    ):
        return [], []  # the work is its children's, or the daemon's, which keeps no steps
    if route := _route_taken(row, ending, text):
        return [], [f"Rerouted: the executor gives this task to {route}, and runs no written step."]
    actions = executors_actions(text)
    findings = compare_views(authors_actions(text), actions)
    if ending.entries and not actions:
        findings.append("Invented: the executor found no step to run, so a model made some up.")
    return actions, findings


def _route_taken(row: QueueRow, ending: Ending, text: str) -> str | None:
    """What the results show outranks what the routing rules predict."""
    kinds = {entry.kind for entry in ending.entries}
    if "tool_call" in kinds:
        return other_route(row, text) or "a tool of its own"
    if ending.result.get("execution_mode") in ("rlm", "dual-model"):
        return "a model that writes files"
    return None if kinds else other_route(row, text)


def _excuse(ending: Ending, steps: Sequence[Step]) -> str | None:
    outputs = (entry.output for entry in ending.entries if entry.ok is False)
    evidence = "\n".join([ending.error, str(ending.result.get("blocker_type")), *outputs])
    writes_files = not steps or any(step.kind not in ("bash", "sql") for step in steps)
    return excuse_for(evidence, writes_files=writes_files)
