"""A scored run as the browser gets it: one row for the list, and its steps for the timeline."""

from collections.abc import Sequence
from typing import Any

from rl_reward_pipeline.core.plain_text import printable, shorten
from rl_reward_pipeline.core.trajectory import ScoredRun, Step, StepRow
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.reports.step_text import arguments_of, clip, error_line, tool_of

Card = dict[str, Any]

_RUN_CHARACTERS = 200_000  # shared among a long run's steps
_LEAST_CHARACTERS = 200
_STRIP_CELLS = 24


def list_row(scored: ScoredRun) -> Card:
    """`id` is exact, since labels name it. All else is for showing."""
    run, breaking = scored.trajectory, scored.breaking_step
    rewarded = [row for row in scored.rows if row.reward is not None]
    weakest = breaking or min(rewarded, key=lambda row: row.reward or 0.0, default=None)
    agents = dict.fromkeys(filter(None, (run.agent, *(row.agent for row in scored.rows))))
    step = run.steps[weakest.step_index] if weakest else None
    return {
        "id": run.id,
        "name": printable(run.id),
        "task": printable(run.task_id),
        "agents": [shorten(agent, 80) for agent in agents or [UNNAMED_AGENT]],
        "label": run.label,
        "steps": len(scored.rows),
        "reward": _rounded(scored.mean_reward),
        "strip": _strip(scored.rows),
        "asked": shorten(run.prompt, 140),
        "weakest": weakest and weakest.step_index,
        "tool": step and shorten(tool_of(step), 80),
        "error": step and shorten(error_line(step) or "", 160),
        "blame": breaking and _rounded(breaking.blame),
        "why": shorten(scored.blame_reason or (weakest.reason if weakest else ""), 160),
    }


def run_details(scored: ScoredRun, max_characters: int) -> Card:
    run = scored.trajectory
    fair_share = _RUN_CHARACTERS // max(1, len(run.steps))
    width = max(_LEAST_CHARACTERS, min(max_characters, fair_share))
    return {
        "prompt": clip(run.prompt, max_characters),
        "outcome": run.outcome,
        "finalOutcome": run.final_outcome,
        "labelReason": clip(run.label_reason, max_characters),
        "error": clip(run.error or "", max_characters),
        "findings": [clip(one, max_characters) for one in run.findings],
        "blameReason": clip(scored.blame_reason, max_characters),
        "advantageReason": clip(scored.advantage_reason, max_characters),
        "steps": [_step(*pair, width) for pair in zip(run.steps, scored.rows, strict=True)],
    }


def _step(step: Step, row: StepRow, width: int) -> Card:
    did = [("Thought", step.reasoning), ("Said", step.text)]
    for call in step.calls:
        did.append((call.name if len(step.calls) > 1 else "Action", arguments_of(call)))
    got = [("Result", step.result), ("Reply", step.reply)]
    return {
        "tool": clip(tool_of(step), 100),
        "agent": clip(row.agent or "", 100),
        "status": row.status,
        "did": [(clip(title, 100), clip(text, width)) for title, text in did if text],
        "got": [(title, clip(text, width)) for title, text in got if text is not None],
        "reward": _rounded(row.reward),
        "reason": clip(row.reason, max(width, 600)),
        "blame": _rounded(row.blame),
        "credit": _rounded(row.credit),
        "advantage": _rounded(row.advantage),
        "novelty": _rounded(row.novelty),
        "retry": row.retry,
        "scores": {name: _rounded(value) for name, value in row.scores.items()},
    }


def _strip(rows: Sequence[StepRow]) -> list[float | None]:
    """The rewards in a few cells, each the lowest of its stretch."""
    size = max(1, -(-len(rows) // _STRIP_CELLS))
    stretches = (rows[start : start + size] for start in range(0, len(rows), size))
    return [
        min((round(row.reward, 2) for row in stretch if row.reward is not None), default=None)
        for stretch in stretches
    ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
