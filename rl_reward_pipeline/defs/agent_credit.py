"""The `agent_credit` asset."""

from dataclasses import asdict

import dagster as dg

from rl_reward_pipeline.defs.metadata import column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.agent_credit import credit_agents

_SHOWN_AGENTS = 50
_COLUMNS = {
    "unit": ("text", "A queue family's root task, or a logged run."),
    "agent": ("text", "One of the agents that took part."),
    "credit": ("float", "Its part of the unit's outcome. A unit's credits sum to it."),
}


@dg.asset(
    deps=["step_scores"],
    group_name="results",
    kinds={"python", "sql"},
    metadata=column_schema(_COLUMNS),
)
def agent_credit(project: ProjectResource) -> dg.MaterializeResult[None]:
    """Each outcome split among the agents that took part, and each agent's record.

    `low` and `high` bound its success rate with 95% confidence.
    """
    records = sorted(credit_agents(project), key=lambda record: -record.runs)
    return dg.MaterializeResult(
        metadata={"agents": len(records), "records": table(map(asdict, records[:_SHOWN_AGENTS]))}
    )
