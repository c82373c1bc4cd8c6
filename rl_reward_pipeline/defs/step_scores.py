"""The `step_scores` asset: one partition a day, scored in shards that workers can share."""

from collections.abc import Iterator
from datetime import date, timedelta
from math import ceil
from typing import Any

import dagster as dg
from pydantic import Field

from rl_reward_pipeline.defs.metadata import cell, column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.score import (
    MAX_RANGE_DAYS,
    Shard,
    score_stale,
    stored_days,
    tasks_to_score,
)
from rl_reward_pipeline.scorers.registry import SCORER_NAMES
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.totals import DayTotals, day_totals, likeliest_breaks

_MAX_SHARDS = 256
_COLUMNS = {
    "trajectory_id": ("text", "The run."),
    "step_index": ("int", "From 0, in the order that the steps ran."),
    "agent": ("text", "Who took the step."),
    "kind": ("text", "bash, sql, search_replace, file_write, code, prose, tool_call or message."),
    "target": ("text", "The file or tool."),
    "status": ("text", "ok, failed, not_reached or unknown."),
    "reward": ("float", "0 to 1: how good the step was. Null where there is no signal."),
    "reason": ("text", "Why, in words."),
    "credit": ("float", "Its share of the final outcome. A run's credits sum to it."),
    "blame": ("float", "The chance that it caused the failure. A failed run's sum to 1."),
    "advantage": ("float", "Against the task's other attempts."),
    "novelty": ("float", "Against the history that the model was trained on."),
    "retry": ("text", "skip, verify_first or retry."),
    "scores": ("json", "Each scorer's own value."),
    "flags": ("json", "How the step cheats, such as false_claim."),
}


class ScoringConfig(dg.Config):
    also_score_with: list[str] = Field(
        default=[],
        description=f"Scorers to add to `scores` on these days: {', '.join(SCORER_NAMES)}.",
    )


def range_tags(days: Days) -> dict[str, str]:
    """The tags that make one run cover a range of partitions."""
    return {
        "dagster/asset_partition_range_start": days.first.isoformat(),
        "dagster/asset_partition_range_end": days.last.isoformat(),
    }


def _days(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Days:
    keys = context.partition_key_range
    return Days(date.fromisoformat(keys.start), date.fromisoformat(keys.end))


# The shards pass nothing to each other but their names, so workers need no shared disk.
@dg.op(ins={"trained": dg.In(dg.Nothing)}, out=dg.DynamicOut(dg.Nothing))
def plan_shards(
    context: dg.OpExecutionContext, config: ScoringConfig, project: ProjectResource
) -> Iterator[dg.DynamicOutput[None]]:
    waiting = tasks_to_score(project, _days(context), config.also_score_with)
    steps = sum(task.size for task in waiting)
    count = min(ceil(steps / project.config.automation.shard_steps), _MAX_SHARDS)
    for index in range(max(1, count)):
        yield dg.DynamicOutput(None, mapping_key=f"{index + 1}_of_{max(1, count)}")


@dg.op(ins={"planned": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def score_shard(
    context: dg.OpExecutionContext, config: ScoringConfig, project: ProjectResource
) -> None:
    number, count = map(int, str(context.get_mapping_key()).split("_of_"))
    scored = score_stale(project, _days(context), Shard(number - 1, count), config.also_score_with)
    context.add_output_metadata({"runs scored": scored})


@dg.op(ins={"scored": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def describe_days(context: dg.AssetExecutionContext, project: ProjectResource) -> None:
    partitions, first_day = _days(context), project.config.automation.first_day
    days = stored_days(project, partitions)
    by_day = day_totals(project.store, days, first_day)
    breaks = likeliest_breaks(project.store, days, first_day)
    for offset in range((partitions.last - partitions.first).days + 1):
        day = partitions.first + timedelta(offset)
        metadata = _figures(by_day.get(day, DayTotals()))
        if day in breaks:
            metadata["likeliest breaking steps"] = table(breaks[day])
        context.add_asset_metadata(metadata, partition_key=day.isoformat())


def _figures(day: DayTotals) -> dict[str, Any]:
    figures = {
        "dagster/partition_row_count": day.steps,
        "runs": day.runs,
        "failed runs": day.failures,
        "success rate": day.success_rate,
        "mean reward": day.mean_reward,
    }
    return {name: cell(figure) for name, figure in figures.items() if figure is not None}


def step_scores_asset(config: Config) -> dg.AssetsDefinition:
    @dg.graph_asset(
        partitions_def=dg.DailyPartitionsDefinition(
            start_date=config.automation.first_day.isoformat(), end_offset=1
        ),
        backfill_policy=dg.BackfillPolicy.multi_run(MAX_RANGE_DAYS),
        ins={"reward_model": dg.AssetIn(dagster_type=dg.Nothing)},
        config=dg.ConfigMapping(_to_both_ops, ScoringConfig.to_config_schema()),
        group_name="rewards",
        kinds={"python", "sql"},
        metadata=column_schema(_COLUMNS),
    )
    def step_scores(reward_model: None) -> Any:
        """A reward, credit, blame, advantage and retry advice for every step of a day's runs.

        Only stale tasks are scored, each with all its attempts, so a backfill is cheap.
        """
        shards = plan_shards(reward_model).map(score_shard)
        return describe_days(shards.collect())

    return step_scores


def _to_both_ops(chosen: dict[str, Any]) -> dict[str, Any]:
    return {op.name: {"config": chosen} for op in (plan_shards, score_shard)}
