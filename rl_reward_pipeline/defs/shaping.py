"""The `shaped_outcomes` asset."""

import dagster as dg

from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.shape import shape_outcomes


@dg.asset(deps=["trajectories"], group_name="history", kinds={"python", "sql"})
def shaped_outcomes(project: ProjectResource) -> dg.MaterializeResult[None]:
    """Each run's raw, shaped and final outcome, and the rules that fired."""
    return dg.MaterializeResult(metadata={"shaped now": shape_outcomes(project)})
