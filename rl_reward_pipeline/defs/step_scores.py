"""The `step_scores` asset: one partition a day, scored in shards that workers can share."""

from collections.abc import Iterator
from datetime import date
from math import ceil
from typing import Any

import dagster as dg
from pydantic import Field

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.defs import day_metadata
from rl_reward_pipeline.defs.lost_runs import COMMAND_TAG
from rl_reward_pipeline.defs.metadata import column_schema
from rl_reward_pipeline.defs.models import checked_scorers
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.score import (
    MAX_RANGE_DAYS,
    Shard,
    ready_scorers,
    score_stale,
    tasks_to_score,
)
from rl_reward_pipeline.scorers.registry import ScorerCatalog
from rl_reward_pipeline.store.staleness import Days

STEP_SCORES = dg.AssetKey("step_scores")
PARTITION = "dagster/partition"
RANGE_START = "dagster/asset_partition_range_start"
RANGE_END = "dagster/asset_partition_range_end"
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
        description="Scorers to add to `scores` on these days, trained first if need be: "
        f"{', '.join(ScorerCatalog().names)}.",
    )


def range_tags(days: Days) -> dict[str, str]:
    """The tags that make one run cover a range of partitions."""
    return {RANGE_START: days.first.isoformat(), RANGE_END: days.last.isoformat()}


def day_partitions(config: Config) -> dg.DailyPartitionsDefinition:
    first_day = config.automation.first_day.isoformat()
    return dg.DailyPartitionsDefinition(start_date=first_day, end_offset=1)


def _days(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Days:
    keys = context.partition_key_range
    return Days(date.fromisoformat(keys.start), date.fromisoformat(keys.end))


# The shards pass nothing to each other but their names, so workers need no shared disk.
@dg.op(ins={"trained": dg.In(dg.Nothing)}, out=dg.DynamicOut(dg.Nothing))
def plan_shards(
    context: dg.OpExecutionContext, config: ScoringConfig, project: ProjectResource
) -> Iterator[dg.DynamicOutput[None]]:
    if added := checked_scorers(project, config.also_score_with):
        try:
            ready_scorers(project, added)
        except UsageError as error:  # such as a judge with no server
            raise dg.Failure(str(error)) from None
    count = 1  # a command would only take them one after another
    if COMMAND_TAG not in context.run.tags:
        steps = sum(task.size for task in tasks_to_score(project, _days(context), added))
        count = max(1, min(ceil(steps / project.config.automation.shard_steps), _MAX_SHARDS))
    for index in range(count):
        yield dg.DynamicOutput(None, mapping_key=f"{index + 1}_of_{count}")


@dg.op(ins={"planned": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def score_shard(
    context: dg.OpExecutionContext, config: ScoringConfig, project: ProjectResource
) -> None:
    number, count = map(int, str(context.get_mapping_key()).split("_of_"))
    added = checked_scorers(project, config.also_score_with)
    scored = score_stale(project, _days(context), Shard(number - 1, count), added)
    context.add_output_metadata({"runs scored": scored})


@dg.op(ins={"scored": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def describe_days(context: dg.AssetExecutionContext, project: ProjectResource) -> None:
    for day, metadata in day_metadata.describe_days(project, _days(context)):
        context.add_asset_metadata(metadata, partition_key=day.isoformat())


def step_scores_asset(config: Config) -> dg.AssetsDefinition:
    @dg.graph_asset(
        partitions_def=day_partitions(config),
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
