"""A scored run as the browser gets it: one row for the list, and its steps for the timeline."""

from collections.abc import Sequence
from typing import Any

import msgspec

from rl_reward_pipeline.plain_text import printable, shorten
from rl_reward_pipeline.reports.failure_kinds import tool_of
from rl_reward_pipeline.trajectory import ScoredRun, Step, StepRow, ToolCall

Card = dict[str, Any]

_RUN_CHARACTERS = 200_000  # shared among a long run's steps
_LEAST_CHARACTERS = 200
_STRIP_CELLS = 24
_MOST_FIELDS = 30
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def list_row(scored: ScoredRun) -> Card:
    """`id` is exact, since labels name it. All else is for showing."""
    run, breaking = scored.trajectory, scored.breaking_step
    rewarded = [row for row in scored.rows if row.reward is not None]
    weakest = breaking or min(rewarded, key=lambda row: row.reward or 0.0, default=None)
    agents = dict.fromkeys(filter(None, (run.agent, *(row.agent for row in scored.rows))))
    return {
        "id": run.id,
        "name": printable(run.id),
        "task": printable(run.task_id),
        "agents": [shorten(agent, 80) for agent in agents],
        "label": run.label,
        "steps": len(scored.rows),
        "reward": _rounded(scored.mean_reward),
        "strip": _strip(scored.rows),
        "asked": shorten(run.prompt, 140),
        "weakest": weakest and weakest.step_index,
        "tool": weakest and shorten(tool_of(run.steps[weakest.step_index]), 80),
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
        "findings": [clip(str(one), max_characters) for one in run.details.get("findings", ())],
        "blameReason": clip(scored.blame_reason, max_characters),
        "advantageReason": clip(scored.advantage_reason, max_characters),
        "steps": [_step(*pair, width) for pair in zip(run.steps, scored.rows, strict=True)],
    }


def clip(text: str, width: int) -> str:
    """The start and the end, where errors tend to be."""
    if len(text) > width:
        tail = width // 3
        gap = f"\n[… {len(text) - width:,} characters left out …]\n"
        text = f"{text[: width - tail]}{gap}{text[-tail:]}"
    return text if text.isprintable() else printable(text)


def _step(step: Step, row: StepRow, width: int) -> Card:
    did = [("Thought", step.reasoning), ("Said", step.text)]
    for call in step.calls:
        did.append((call.name if len(step.calls) > 1 else "Action", _arguments(call)))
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


def _arguments(call: ToolCall) -> str:
    """One argument a line, with texts unquoted, so that commands and edits read as written."""
    try:
        fields = _decode_fields(call.arguments)
        values = {name: _unquoted(bytes(raw)) for name, raw in fields.items()}
    except (ValueError, RecursionError):
        return call.arguments
    if not 0 < len(values) <= _MOST_FIELDS:
        return call.arguments
    if len(values) == 1 and "command" in values:
        return values["command"]
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def _unquoted(value: bytes) -> str:
    return msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()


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
