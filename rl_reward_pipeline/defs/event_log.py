"""Removing forgotten runs and agents from Dagster's event log."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

import dagster as dg

from rl_reward_pipeline.defs.metadata import cell

RUN_COLUMN = "run"  # a preview that shows a run's text has the run's id in this column
_QUOTED = re.compile(r"(?=(?<!\w)'([^']+)')")  # as a sentence about a label names a run


def erase_mentions(
    instance: dg.DagsterInstance, run_ids: Collection[str], agents: Collection[str] = ()
) -> None:
    """An event cannot be edited, so each Dagster run that shows one of these is deleted."""
    shown = set(map(cell, run_ids))
    names = [re.compile(rf"(?<!\w){re.escape(str(cell(agent)))}(?!\w)") for agent in agents]
    holders = {
        run_id
        for run_id in instance.get_run_ids()
        if any(
            (column == RUN_COLUMN and text in shown)
            or not shown.isdisjoint(_QUOTED.findall(text))
            or any(name.search(text) for name in names)
            for entry in instance.all_logs(run_id)
            for column, text in _texts(entry)
        )
    }
    # Dagster keeps a second copy of each asset's latest materialization.
    latest = instance.get_latest_materialization_events(instance.get_asset_keys())
    instance.wipe_assets([key for key, last in latest.items() if last and last.run_id in holders])
    for run_id in holders:
        instance.delete_run(run_id)
    if holders:
        _compact(Path(instance.root_directory, "history"), holders)


def _texts(entry: dg.EventLogEntry) -> Iterator[tuple[str, str]]:
    """What we put in an event: each text, with its column if it stands in a table."""
    yield "", entry.user_message
    check = entry.asset_check_evaluation
    yield "", (check and check.description) or ""
    for holder in (entry.asset_materialization, check):
        for label, value in holder.metadata.items() if holder else ():
            if isinstance(value, dg.TableMetadataValue):
                for row in value.records:
                    yield from ((column, str(text)) for column, text in row.data.items())
            else:
                yield "", f"{label} {value.value}"


def _compact(history: Path, deleted: Collection[str]) -> None:
    """SQLite keeps the text of deleted rows in its free pages."""
    for name in ("runs.db", "runs/index.db", *(f"runs/{run_id}.db" for run_id in deleted)):
        if (history / name).exists():
            with closing(sqlite3.connect(history / name, timeout=60)) as database:
                database.execute("VACUUM")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
