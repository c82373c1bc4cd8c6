"""The `score_report` asset."""

import dagster as dg

from rl_reward_pipeline.defs.resources import ProjectResource


@dg.asset(deps=["step_scores", "agent_credit"], group_name="results")
def score_report(project: ProjectResource) -> dg.MaterializeResult[None]:
    """What went wrong, at which step, and whether to believe it."""
    return dg.MaterializeResult()
