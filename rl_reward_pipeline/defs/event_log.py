"""Removing forgotten runs from the previews in Dagster's event log."""

from collections.abc import Collection, Iterator

import dagster as dg

from rl_reward_pipeline.defs.metadata import cell

RUN_COLUMN = "run"  # a preview that shows a run's text has the run's id in this column
_PAGE = 1000


def delete_previews_of(instance: dg.DagsterInstance, run_ids: Collection[str]) -> None:
    """An event cannot be edited, so each Dagster run that holds such a preview is deleted."""
    shown = set(map(cell, run_ids))
    holders = {
        record.run_id
        for key in instance.get_asset_keys()
        for record in _materializations(instance, key)
        if shown.intersection(_runs_shown(record))
    }
    for dagster_run_id in holders:
        instance.delete_run(dagster_run_id)


def _materializations(
    instance: dg.DagsterInstance, key: dg.AssetKey
) -> Iterator[dg.EventLogRecord]:
    cursor, more = None, True
    while more:
        page = instance.fetch_materializations(key, _PAGE, cursor)
        yield from page.records
        cursor, more = page.cursor, page.has_more


def _runs_shown(record: dg.EventLogRecord) -> Iterator[object]:
    materialization = record.asset_materialization
    for value in materialization.metadata.values() if materialization else ():
        if isinstance(value, dg.TableMetadataValue):
            yield from (row.data.get(RUN_COLUMN) for row in value.records)
