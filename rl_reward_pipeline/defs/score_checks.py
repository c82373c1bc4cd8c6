"""Checks over all stored step rows, each day's as they were after its last change.

They sit on `score_report`, since Dagster cannot record a partitioned check for a range of days.
"""

import dagster as dg

from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.store.totals import wrong_rows

_ADVICE = "Do not train on these scores. Restore the store from a backup, or delete it and rerun."


@dg.asset_check(asset="score_report")
def rewards_are_in_range(project: ProjectResource) -> dg.AssetCheckResult:
    """Every reward is null or between 0 and 1."""
    wrong = wrong_rows(project.store, project.workers).rewards_out_of_range
    return dg.AssetCheckResult(
        passed=not wrong,
        description=f"{wrong:,} rewards lie outside 0 to 1. {_ADVICE}" if wrong else None,
        metadata={"steps out of range": wrong},
    )


@dg.asset_check(asset="score_report")
def credits_sum_to_outcomes(project: ProjectResource) -> dg.AssetCheckResult:
    """Each run's credits add up to its final outcome."""
    wrong = wrong_rows(project.store, project.workers).runs_whose_credits_miss
    return dg.AssetCheckResult(
        passed=not wrong,
        description=f"The credits of {wrong:,} runs miss their outcome. {_ADVICE}"
        if wrong
        else None,
        metadata={"runs that miss": wrong},
    )
