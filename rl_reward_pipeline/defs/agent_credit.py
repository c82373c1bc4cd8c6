"""The `agent_credit` asset."""

from dataclasses import asdict

import dagster as dg

from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.metadata import column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.agent_credit import credit_agents

_TITLES = {"low": "at least", "high": "at most", "blame": "failures caused"}
_COLUMNS = {
    "unit": ("text", "A queue family's root task, or a logged run."),
    "agent": ("text", "One of the agents that took part."),
    "credit": ("float", "Its part of the unit's outcome. A unit's credits sum to it."),
    "day": ("date", "That of the unit's oldest run."),
}


@dg.asset(
    deps=["step_scores"],
    group_name="results",
    kinds={"python", "sql"},
    metadata=column_schema(_COLUMNS),
)
def agent_credit(project: ProjectResource) -> dg.MaterializeResult[None]:
    """Each outcome split among the agents that took part, and each agent's record.

    The success rate's bounds hold with 95% confidence.
    """
    records = sorted(credit_agents(project), key=lambda record: -record.runs)
    rows = ({_TITLES.get(name, name): cell for name, cell in asdict(r).items()} for r in records)
    return dg.MaterializeResult(
        metadata={
            "agents": len(records),
            "open in the viewer": viewer_link(project.config, "agents"),
            "records": table(rows),
        }
    )
