"""Outcomes that lie beside the logs: a table, or a SWE-bench report."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.outcomes import outcome_names
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.tables import INDEX, Row, Spellings, column_name, scan_rows
from rl_reward_pipeline.sources.values import as_name, as_object, dig, parse_outcome, quoted

RUN_KEYS = (
    *("id", "trajectory_id", "run_id", "trace_id", "session_id", "trial_name", "file"),
    *("conversation_id", "episode_id", "rollout_id", "sample_id", "uuid", "run", "filename"),
)
_TASK_KEYS = ("instance_id", "task_id", "task", "task_name", "instance")
# `error_ids` are instances that the evaluation itself failed on, so they get no outcome.
_REPORT_LISTS = {"empty_patch_ids": 0.0, "unresolved_ids": 0.0, "resolved_ids": 1.0}


@dataclass(frozen=True)
class OutcomeTable:
    outcomes: dict[str, float | None] = field(default_factory=dict)
    bad_rows: tuple[BadRecord, ...] = ()
    column: str = ""
    other_columns: tuple[str, ...] = ()  # that might have been the outcome

    def row_of(self, names: Iterable[str | None]) -> str | None:
        """The id of the first row with an outcome that one of a run's names leads to."""
        for name in filter(None, names):
            row = self._spellings.find(name)
            if row and self.outcomes[row] is not None:
                return row
        return None

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.outcomes)


def read_outcome_table(source: LogSource) -> OutcomeTable:
    """Raises UsageError if the table as a whole is unusable, lest runs lose their outcomes."""
    if source.outcomes is None:
        return OutcomeTable()
    names = (*outcome_names(source.has_pass_mark), "result", "status")
    try:
        status = source.outcomes.stat()
        return _read(
            source.outcomes,
            (column_name(source.outcome_name),) if source.outcome_name else names,
            (status.st_size, status.st_mtime_ns),
        )
    except (DataError, OSError) as error:
        hint = "; outcome_name may name any other column" if "no header" in str(error) else ""
        raise UsageError(f"the table of outcomes cannot be used: {error}{hint}") from None


@lru_cache(maxsize=2)  # every file of a source asks for the same table
def _read(path: Path, names: tuple[str, ...], stamp: tuple[int, int]) -> OutcomeTable:
    if (report := _swe_bench_report(path)) is not None:
        return OutcomeTable(report, column="resolved")
    outcomes: dict[str, float | None] = {}
    bad_rows = []
    headings: set[str] = set()
    for row in scan_rows(
        path, [(*RUN_KEYS, *_TASK_KEYS, "index", "unnamed_0", INDEX, "name"), names]
    ):
        fault = _enter(row, names[0], outcomes) if isinstance(row, Row) else row.cause
        if fault:
            bad_rows.append(BadRecord(row.line, fault))
        elif isinstance(row, Row):
            headings.update(row.headings)
    column, *others = [name for name in names if name in headings] or [""]
    return OutcomeTable(outcomes, tuple(bad_rows), column, tuple(others))


def _enter(row: Row, column: str, outcomes: dict[str, float | None]) -> str | None:
    """Adds a row's outcome, or says why not."""
    key, cell = row.cells["id"], row.cells[column]
    try:
        outcome = None if cell.lower() == "nan" else parse_outcome(cell)
    except DataError as error:
        return str(error)
    if outcome is None:
        return None
    if not key:
        return "the row has an outcome but no id"
    if outcomes.setdefault(key, outcome) != outcome:
        outcomes[key] = None
        return f"{quoted(key)} has several outcomes, so none is used; give each run its own id"
    return None


def _swe_bench_report(path: Path) -> dict[str, float | None] | None:
    first = None
    with suppress(DataError, UnicodeDecodeError, EOFError):  # reading it as a table says why
        first = next(read_records(path), None)
    report = as_object(first.value) if isinstance(first, Record) else {}
    if "resolved_ids" in report:
        return {
            as_name(instance) or "": outcome
            for name, outcome in _REPORT_LISTS.items()
            if isinstance(report.get(name), list)
            for instance in report[name]
        }
    if report and all("resolved" in as_object(entry) for entry in report.values()):
        return {name: parse_outcome(dig(entry, "resolved")) for name, entry in report.items()}
    return None
