"""A run as a format's reader found it, and the trajectory that it becomes."""

import re
from collections import Counter
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask, mask_identifier, mask_json
from rl_reward_pipeline.core.records import quick_maker
from rl_reward_pipeline.core.trajectory import OutcomeClass, Step, Trajectory
from rl_reward_pipeline.sources.claims import Basis, Found
from rl_reward_pipeline.sources.messages import read_plainly
from rl_reward_pipeline.sources.outcome_table import OutcomeTable
from rl_reward_pipeline.sources.outcomes import find_outcome, is_invalidated, server_fault
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import Fields, parse_outcome, parse_time, quoted

# Graders return sums such as 0.9999999999999998 for a full score.
_ROUNDING = 1e-9
_SUFFIXES = re.compile(r"(?:\.traj)?(?:\.jsonl?)?(?:\.(?:gz|bz2|xz|zst))?$")

_make_run = quick_maker(Trajectory)


@dataclass(frozen=True, slots=True)
class Origin:
    """The file that is being read."""

    path: Path
    name: str
    folder: Path | None  # the source's folder or the glob's; None where the source is this file
    source: LogSource
    # What belongs to no run, counted under a plural phrase such as "traces without a model call".
    passed_over: Counter[str] = field(default_factory=Counter)

    @property
    def scope(self) -> str:
        return scope_of(self.name)


def scope_of(file_name: str) -> str:
    """Makes an id unique across files, and stays short for a file outside the project."""
    name = Path(file_name)
    if name.is_absolute() or name.parts[0] == "..":
        return f"{name.name}@{digest(ascii(str(name.parent)))[:6]}"
    return file_name


@dataclass(slots=True)
class Draft:
    format: str
    transcript: Transcript
    id: str | None = None  # an identity that holds across files
    key: str | None = None  # else one within the file ("" for its only run); else the content's
    task_id: str | None = None
    outcome: Any = None
    agent: str | None = None
    finished_at: Any = None
    error: str | None = None
    harness_failed: bool = False
    excluded: str = ""  # why the log asks that nothing be learned from this run
    aliases: tuple[str | None, ...] = ()  # other names that a side table may know it by
    # A derived id takes only `task_id` for the task and the messages as plain chat, so that it
    # stays when more is understood of the record.
    task_is_implied: bool = False
    as_written: list[Fields] | None = None
    # What a longer record of the same run has too, such as the first line of a session.
    session: str = ""
    table_names: tuple[str | None, ...] = ()  # as `aliases`, but with no bearing on its identity
    details: Fields = field(default_factory=dict)
    outcome_field: str = ""  # where `outcome` stood in the log, for the account of what was read
    record: Fields = field(default_factory=dict)  # searched for an outcome if `outcome` is None


class Finisher:
    """Turns the drafts of one file into trajectories, giving each an id of its own."""

    def __init__(self, origin: Origin, table: OutcomeTable) -> None:
        self._origin = origin
        self._scope = origin.scope
        self._table = table
        self.table_rows: set[str] = set()  # that gave a run its outcome
        self.uses: MutableMapping[str, int] = {}  # of each derived id

    def finish(self, draft: Draft) -> Found:
        source = self._origin.source
        steps = draft.transcript.steps(draft.agent)
        run_id = draft.id or self._derived_id(draft, steps)
        if not draft.error and (fault := server_fault(draft.record)):
            draft.error, draft.harness_failed = fault, True
        outcome, outcome_field = self._outcome(draft, run_id)
        label, reason = _label(draft, outcome, source.success_at)
        tools = draft.details.get("tools")
        run = _make_run(
            id=mask_identifier(run_id),
            task_id=mask_identifier(source.task_prefix + (draft.task_id or run_id)),
            steps=steps,
            context=tuple(draft.transcript.context),
            outcome=outcome,
            label=label,
            label_reason=reason,
            error=draft.error and mask(draft.error),
            names_task=bool(draft.task_id),
            agent_at_fault=not draft.harness_failed,
            agent=draft.agent and mask_identifier(draft.agent),
            finished_at=parse_time(draft.finished_at, source.day_first),
            format=draft.format,
            tools=tuple(mask_json(tools)) if isinstance(tools, list) else (),
            rollout=mask_json(draft.details.get("nemo_row")),
        )
        if draft.transcript.passed_over:
            self._origin.passed_over.update(draft.transcript.passed_over)
        if draft.excluded:
            self._origin.passed_over[f"runs that nothing is learned from, as {draft.excluded}"] += 1
        task_is_local = not draft.task_id or draft.task_id.startswith(f"{self._scope}:")
        return Found(
            run, _basis(draft), _names(draft), task_is_local, mask_identifier(outcome_field)
        )

    def _derived_id(self, draft: Draft, steps: tuple[Step, ...]) -> str:
        key = draft.key
        if key is None:
            # Only what was said, so that the id outlasts a late outcome and added lines.
            transcript = read_plainly(draft.as_written) if draft.as_written else draft.transcript
            steps = transcript.steps(draft.agent) if draft.as_written else steps
            said = [(step.action, step.result, step.reply) for step in steps]
            prompt = [message.content for message in transcript.context]
            task = None if draft.task_is_implied else draft.task_id
            key = digest(ascii((task, draft.agent)), prompt, said)[:12]
        run_id = f"{self._scope}:{key}" if key else self._scope
        use = self.uses[run_id] = self.uses.get(run_id, 0) + 1
        return run_id if use == 1 else f"{run_id}~{use}"

    def _outcome(self, draft: Draft, run_id: str) -> tuple[float | None, str]:
        """With the field that gave it. A side table wins over the log."""
        notes = self._origin.passed_over
        if row := self._table_row(draft, run_id):
            self.table_rows.add(row)
            outcome, name = self._table.outcomes[row], f"the table's {self._table.column}"
        else:
            outcome, name = self._logged_outcome(draft)
            notes["runs with no outcome in the side table"] += bool(self._origin.source.outcomes)
        if draft.harness_failed and not _succeeded(outcome, self._origin.source.success_at):
            notes["outcomes of runs in which the harness or a server failed"] += outcome is not None
            outcome = None
        return outcome, "" if outcome is None else name

    def _logged_outcome(self, draft: Draft) -> tuple[float | None, str]:
        source, notes = self._origin.source, self._origin.passed_over
        value, name = draft.outcome, draft.outcome_field or "the log"
        if value is None:
            stated = find_outcome(draft.record, source.outcome_name, source.has_pass_mark)
            value, name = stated.value, stated.field
            for other in stated.others:
                notes[f"values of {other_outcome(other)}"] += 1
        outcome = parse_outcome(value)
        if outcome is not None and is_invalidated(draft.record):
            notes["outcomes that their record marks as invalid"] += 1
            return None, name
        if outcome is None and isinstance(value, str) and value.strip():
            notes[f"outcomes of {quoted(value)}, which is no verdict"] += 1
        return outcome, name

    def _table_row(self, draft: Draft, run_id: str) -> str | None:
        if not self._table.outcomes:
            return None
        file = self._origin.path.name
        stem = _SUFFIXES.sub("", file)
        own = (run_id, *draft.aliases, *draft.table_names)
        return self._table.row_of((*own, self._origin.name, file, stem, draft.task_id))


def other_outcome(name: str) -> str:
    return f"{quoted(name)}, which outcome_name could make the outcome"


def _basis(draft: Draft) -> Basis:
    if draft.id:
        return "id"
    # A key that a side table may use means something outside its file.
    if draft.key and draft.key in draft.aliases:
        return "session"
    return "session" if draft.key is None and draft.session else "text"


def _names(draft: Draft) -> tuple[str | None, ...]:
    if draft.session and draft.key is None:
        return None, draft.session, draft.task_id, draft.agent
    return (draft.session,) if draft.session else (draft.key, *draft.aliases)


def _succeeded(outcome: float | None, success_at: float) -> bool:
    return outcome is not None and outcome >= success_at - _ROUNDING


def _label(draft: Draft, outcome: float | None, success_at: float) -> tuple[OutcomeClass, str]:
    if draft.excluded:
        return "excluded", draft.excluded
    if outcome is None:
        cause = "the harness failed" if draft.harness_failed else "the log states none"
        return "unknown", f"no outcome: {cause}"
    if _succeeded(outcome, success_at):
        return "success", f"the outcome is at least {success_at:g}"
    return "failure", f"the outcome is below {success_at:g}"
