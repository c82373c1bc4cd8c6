"""A scored run as the browser gets it: one row for the list, and its steps for the timeline."""

import re
from collections.abc import Sequence
from typing import Any

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, FAILURE_KINDS, Diagnosis
from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import printable, shorten
from rl_reward_pipeline.core.trajectory import ScoredRun, Step, StepRow, Trajectory
from rl_reward_pipeline.diagnosis.blame import UNCLEAR
from rl_reward_pipeline.model.agent_credit import teamwork
from rl_reward_pipeline.reports.step_text import as_shown, clip, error_line, passages_of, tool_of

Card = dict[str, Any]

_RUN_WIDTHS = 50  # a longer run's steps share this many times `max_characters`
_LEAST_CHARACTERS = 200
_STRIP_CELLS = 24
_STYLE = re.compile(r"""[\s'"]+""")  # calls that differ only in these mean the same
_FLAG_TITLES = {str(name): title for name, title in FLAGS.items()}


def list_row(scored: ScoredRun) -> Card:
    """`id` is exact, since labels name it. All else is for showing."""
    run, diagnosis = scored.trajectory, scored.diagnosis
    rewarded = [row for row in scored.rows if row.reward is not None]
    lowest = min(rewarded, key=lambda row: row.reward or 0.0, default=None)
    weakest = diagnosis.step if diagnosis else lowest and lowest.step_index
    if diagnosis:
        why = diagnosis.cause
    else:
        why = (error_line(run.steps[lowest.step_index]) or lowest.reason) if lowest else ""
    novelties = [row.novelty for row in scored.rows if row.novelty is not None]
    return {
        "id": run.id,
        "name": printable(run.id),
        "task": printable(run.task_id),
        "runner": run.agent and shorten(run.agent, 80),
        "by": [shorten(part.agent, 80) for part in teamwork(scored).parts],
        "label": run.label,
        "finished": run.finished_at and run.finished_at.date().isoformat(),
        "steps": len(scored.rows),
        "reward": _rounded(scored.mean_reward),
        "novelty": _rounded(sum(novelties) / len(novelties)) if novelties else None,
        "strip": _strip(scored.rows),
        "asked": shorten(run.prompt or _first_reply(run), 140),
        "weakest": weakest,
        "why": shorten(why, 200),
        "flags": scored.flags,
        "kind": diagnosis and diagnosis.kind,
        "sure": diagnosis and diagnosis.sure,
        "blame": diagnosis and _rounded(diagnosis.confidence),
        "candidates": [one.step for one in diagnosis.candidates] if diagnosis else [],
    }


def run_details(scored: ScoredRun, max_characters: int) -> Card:
    run, diagnosis = scored.trajectory, scored.diagnosis
    fair_share = _RUN_WIDTHS * max_characters // max(1, len(run.steps))
    width = max(_LEAST_CHARACTERS, min(max_characters, fair_share))
    suspects = {one.step for one in diagnosis.candidates} if diagnosis else set()
    place, evidence = _find_evidence(run, diagnosis) if diagnosis else (None, "")
    told = (message.content for message in run.context if message.role != "user")
    facts = {one.index: one for one in facts_of(run)}
    steps = [
        _text(step, max_characters if at in suspects else width, evidence if at == place else "")
        | _values(row)
        | _substance(facts.get(at))
        for at, (step, row) in enumerate(zip(run.steps, scored.rows, strict=True))
    ]
    return {
        "instructions": clip("\n\n".join(told), max_characters),
        "prompt": clip(run.prompt or _first_reply(run), max_characters),
        "outcome": run.outcome,
        "finalOutcome": run.final_outcome,
        "labelReason": clip(run.label_reason, max_characters),
        "error": clip(run.error or "", max_characters),
        "findings": [clip(one, max_characters) for one in run.findings],
        "advantageReason": clip(scored.advantage_reason, max_characters),
        "diagnosis": diagnosis and _diagnosis(diagnosis, place, evidence, max_characters),
        "steps": steps,
    }


def _first_reply(run: Trajectory) -> str:
    """Where the agent opens with a greeting, the request comes after it."""
    return (run.steps[0].reply or "") if run.steps else ""


def _diagnosis(diagnosis: Diagnosis, place: int | None, evidence: str, width: int) -> Card:
    kind = FAILURE_KINDS.get(diagnosis.kind, FAILURE_KINDS["other"])
    by_signals = diagnosis.by == BY_SIGNALS
    fixes = [kind.mend, diagnosis.fix] if by_signals else [diagnosis.fix or kind.mend]
    return {
        "step": diagnosis.step,
        "sure": diagnosis.sure,
        "candidates": [(one.step, _rounded(one.chance)) for one in diagnosis.candidates],
        "title": kind.title,
        "harness": kind.harness,
        "cause": clip(diagnosis.cause.replace(f"{UNCLEAR}.", "").strip(), width),
        "evidence": clip(evidence or diagnosis.evidence, width),
        "evidenceStep": place,
        "fix": clip(" ".join(filter(None, fixes)), width),
        "by": None if by_signals else shorten(diagnosis.by, 80),
        "note": clip(diagnosis.note or "", width),
    }


def _find_evidence(run: Trajectory, diagnosis: Diagnosis) -> tuple[int | None, str]:
    """The step that shows the evidence, looking from the blamed one on, and how it reads there."""
    first = diagnosis.step or 0
    for index in (*range(first, len(run.steps)), *range(first)) if diagnosis.evidence else ():
        did, got = passages_of(run.steps[index])
        for _, text in (*did, *got):
            if found := as_shown(diagnosis.evidence, text):
                return index, found
    return None, ""


def _text(step: Step, width: int, evidence: str) -> Card:
    did, got = passages_of(step)
    return {
        "tool": clip(tool_of(step), 100),
        "did": [(clip(title, 100), clip(text, width, evidence)) for title, text in did],
        "got": [(title, clip(text, width, evidence)) for title, text in got],
        "evidence": printable(evidence),
    }


def _values(row: StepRow) -> Card:
    return {
        "agent": clip(row.agent or "", 100),
        "status": row.status,
        "reward": _rounded(row.reward),
        "reason": clip(row.reason, 600),
        "blame": _rounded(row.blame),
        "blameReason": clip(row.blame_reason or "", 600),
        "flags": [_FLAG_TITLES.get(flag, flag) for flag in row.flags],
        "credit": _rounded(row.credit),
        "advantage": _rounded(row.advantage),
        "novelty": _rounded(row.novelty),
        "retry": row.retry,
        "scores": {name: _rounded(value) for name, value in row.scores.items()},
    }


def _substance(facts: StepFacts | None) -> Card:
    """What lines two attempts up: which call a step made, and what that changed."""
    if facts is None or facts.call is None:
        return {"call": None, "changes": False, "record": False, "writes": []}
    targets = {write.path.rstrip("/").rpartition("/")[2] for write in facts.writes}
    is_record = facts.changes and facts.structured and not targets  # as a booking is, in a service
    targets |= {facts.call.tool} if is_record else set()
    return {
        "call": digest(_STYLE.sub("", facts.call.text))[:12],
        "changes": facts.changes,
        "record": is_record,
        "writes": sorted(shorten(target, 200) for target in targets),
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
