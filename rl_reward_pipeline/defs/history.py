"""The `trajectories` asset and its checks."""

import dagster as dg

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs.metadata import column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.ingest import ingest, last_ingest, quiet_sources
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.sources import list_rejections
from rl_reward_pipeline.store.sums import keep_sums
from rl_reward_pipeline.store.totals import STORED_RUNS, totals

_SHOWN_REJECTIONS = 20
_COLUMNS = {
    "id": ("text", "The run's identity. A changed record with this id replaces it."),
    "task_id": ("text", "Runs that share it are attempts at one task."),
    "family_id": ("text", "Tasks that share it share a cross-fitting fold."),
    "source": ("text", "The file or queue that it came from."),
    "day": ("date", "When it finished (UTC), or was first seen. Its partition of step_scores."),
    "agent": ("text", "Who ran it."),
    "outcome": ("float", "As logged. Missing is null, not 0."),
    "label": ("text", "success, failure, suspect, excluded, unfinished or unknown."),
    "step_count": ("int", "Assistant turns, or the steps that the queue's executor ran."),
}


@dg.asset(group_name="history", kinds={"python", "sql"}, metadata=column_schema(_COLUMNS))
def trajectories(project: ProjectResource) -> dg.MaterializeResult[None]:
    """Every run in the logs and the work queue, with credentials masked.

    Only new or changed files are read. A record that cannot be read is kept for review,
    and stops nothing else.
    """
    result = ingest(project)
    keep_sums(project.store, STORED_RUNS, helpers=project.workers)
    counts = totals(project.store, project.config.automation.first_day)
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": counts.trajectories,
            "steps": counts.steps,
            "tasks": counts.tasks,
            "runs added": result.added,
            "runs changed": result.changed,
            "files read": result.files_read,
            "files unchanged": result.files_unchanged,
            "records rejected": counts.rejected,
            "rejections": _rejections(project, counts.rejected),
            "sources not reached": table({"cause": cause} for cause in result.unreachable),
            "undated, filed under the day first seen": counts.undated,
            "dated in the future, filed likewise": counts.future_dated,
            "older than the first partition, filed under it": counts.before_first_day,
            "outcomes": table({"label": name, "runs": n} for name, n in counts.labels.items()),
        }
    )


@dg.asset_check(asset=trajectories)
def few_records_rejected(project: ProjectResource) -> dg.AssetCheckResult:
    """At most `automation.max_rejected_share` of the records could not be read."""
    counts = totals(project.store)
    share = counts.rejected / max(1, counts.rejected + counts.trajectories)
    advice = " `rl-reward status` gives each one's file, line and cause; mend them and run again."
    return dg.AssetCheckResult(
        passed=share <= project.config.automation.max_rejected_share,
        severity=dg.AssetCheckSeverity.WARN,
        description=f"{share:.1%} of the records were rejected.{advice if share else ''}",
        metadata={"share": round(share, 4), "rejections": _rejections(project, counts.rejected)},
    )


@dg.asset_check(asset=trajectories)
def sources_were_reached(project: ProjectResource) -> dg.AssetCheckResult:
    """Every log folder and work queue could be read."""
    unreachable = last_ingest(project).unreachable
    advice = "A source could not be read. Its stored runs are kept; check its path or server."
    return dg.AssetCheckResult(
        passed=not unreachable,
        description=advice if unreachable else "Every source was read.",
        metadata={"unreachable": table({"cause": cause} for cause in unreachable)},
    )


@dg.asset_check(asset=trajectories)
def sources_are_fresh(project: ProjectResource) -> dg.AssetCheckResult:
    """Every source has brought a new or changed run within `automation.quiet_hours`."""
    quiet = quiet_sources(project)
    advice = (
        f"No new run has come from {counted(len(quiet), 'source')} for over "
        f"{project.config.automation.quiet_hours:g} hours. Check that the agents still write "
        "there, or raise automation.quiet_hours."
    )
    return dg.AssetCheckResult(
        passed=not quiet,
        description=advice if quiet else "Every source has brought new runs.",
        metadata={
            "quiet": table({"source": name, "hours": round(h, 1)} for name, h in quiet.items())
        },
    )


def _rejections(project: Project, total: int) -> dg.MetadataValue:
    first = list_rejections(project.store, limit=_SHOWN_REJECTIONS)
    rows = ({"file": one.origin, "line": one.line, "cause": one.cause} for one in first)
    return table(rows, total=max(total, len(first)))
