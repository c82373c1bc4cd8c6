"""Finding the partitions of `step_scores` whose colour or figures differ from the store."""

from dataclasses import dataclass, field
from datetime import date

import dagster as dg

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.defs.day_metadata import VERSION, shown_versions
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.step_scores import STEP_SCORES, day_partitions
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.documents import change_count
from rl_reward_pipeline.store.staleness import Days

_PAGE = 500


@dataclass(frozen=True, slots=True)
class UntrueDays:
    with_runs: list[date] = field(default_factory=list)
    empty: list[date] = field(default_factory=list)


def untrue_days(context: dg.SensorEvaluationContext, project: Project) -> UntrueDays:
    """The sensor's cursor holds what all was last found true under, which saves looking again."""
    instance, partitions = context.instance, day_partitions(project.config)
    keys = partitions.get_partition_keys()
    statuses = instance.get_status_by_partition(STEP_SCORES, keys, partitions) or {}
    colours = {key: status.value for key, status in statuses.items() if status}
    latest = instance.get_latest_storage_id_by_partition(
        STEP_SCORES, dg.DagsterEventType.ASSET_MATERIALIZATION
    )
    link = viewer_link(project.config).value
    state = digest(change_count(project.store), len(keys), colours, dict(latest), link)
    if state == context.cursor:
        return UntrueDays()
    shown, stored = _versions(instance, list(latest.values())), shown_versions(project, Days())
    days = [
        date.fromisoformat(key)
        for key in keys
        if colours.get(key) != "MATERIALIZED"
        or shown.get(key) != stored.get(date.fromisoformat(key))
    ]
    if not days:
        context.update_cursor(state)
    return UntrueDays([day for day in days if day in stored], [d for d in days if d not in stored])


def _versions(instance: dg.DagsterInstance, storage_ids: list[int]) -> dict[str | None, object]:
    """By partition, for those that were last shown with runs."""
    found: dict[str | None, object] = {}
    for start in range(0, len(storage_ids), _PAGE):
        wanted = dg.AssetRecordsFilter(STEP_SCORES, storage_ids=storage_ids[start : start + _PAGE])
        for record in instance.fetch_materializations(wanted, limit=_PAGE).records:
            metadata = record.asset_materialization.metadata if record.asset_materialization else {}
            if "runs" in metadata and metadata["runs"].value:
                found[record.partition_key] = metadata[VERSION].value if VERSION in metadata else ""
    return found
