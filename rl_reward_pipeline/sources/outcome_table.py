"""Outcomes that lie beside the logs: a table, or a SWE-bench report."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.tables import Row, column_name, scan_rows
from rl_reward_pipeline.sources.values import as_name, as_object, dig, parse_outcome, quoted

_KEYS = ("id", "trajectory_id", "run_id", "trace_id", "session_id", "trial_name", "file")
_TASK_KEYS = ("instance_id", "task_id", "task")
_OUTCOMES = ("outcome", "reward", "score", "resolved", "success", "passed", "result")
# `error_ids` are instances that the evaluation itself failed on, so they get no outcome.
_REPORT_LISTS = {"empty_patch_ids": 0.0, "unresolved_ids": 0.0, "resolved_ids": 1.0}


@dataclass(frozen=True, slots=True)
class OutcomeTable:
    outcomes: dict[str, float | None]
    bad_rows: tuple[BadRecord, ...]


def read_outcome_table(path: Path, column: str | None) -> OutcomeTable:
    """Raises UsageError if the table as a whole is unusable, lest runs lose their outcomes."""
    try:
        status = path.stat()
        return _read(path, column, (status.st_size, status.st_mtime_ns))
    except (DataError, OSError) as error:
        raise UsageError(f"the table of outcomes cannot be used: {error}") from None


@lru_cache(maxsize=2)  # every file of a source asks for the same table
def _read(path: Path, column: str | None, stamp: tuple[int, int]) -> OutcomeTable:
    if (report := _swe_bench_report(path)) is not None:
        return OutcomeTable(report, ())
    names = (column_name(column),) if column else _OUTCOMES
    outcomes: dict[str, float | None] = {}
    bad_rows = []
    for row in scan_rows(path, [(*_KEYS, *_TASK_KEYS), names]):
        fault = _enter(row, names[0], outcomes) if isinstance(row, Row) else row.cause
        if fault:
            bad_rows.append(BadRecord(row.line, fault))
    return OutcomeTable(outcomes, tuple(bad_rows))


def _enter(row: Row, column: str, outcomes: dict[str, float | None]) -> str | None:
    """Adds a row's outcome, or says why not."""
    key = row.cells["id"]
    try:
        outcome = parse_outcome(row.cells[column])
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
