"""The `shaped_outcomes` asset."""

from typing import Any

import dagster as dg

from rl_reward_pipeline.defs.metadata import column_schema, figures, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.shape import shape_outcomes

_STATISTICS = {
    "mean": "mean",
    "median": "median",
    "min": "lowest",
    "max": "highest",
    "stddev": "standard deviation",
}
_COLUMNS = {
    "trajectory_id": ("text", "The run."),
    "raw": ("float", "The outcome as it was logged."),
    "shaped": ("float", "After effort shaping."),
    "final": ("float", "After the penalties too. The models learn from this."),
    "shaping": ("json", "The rules that fired or were not evaluated, and the run's length."),
}


@dg.asset(
    deps=["trajectories"],
    group_name="history",
    kinds={"python", "sql"},
    metadata=column_schema(_COLUMNS),
)
def shaped_outcomes(project: ProjectResource) -> dg.MaterializeResult[None]:
    """Each run's raw, shaped and final outcome, and the rules that fired.

    The three are equal until `[shaping]` turns a rule on.
    """
    result = shape_outcomes(project)
    settings, metrics = project.config.shaping, result.summary.metrics
    overall = {
        name.removeprefix("finalize/").replace("stddev", _STATISTICS["stddev"]): value
        for name, value in metrics.items()
        if isinstance(value, int | float) and "/reward/" not in name
    }
    return dg.MaterializeResult(
        metadata={
            "mode": settings.mode if settings.enabled else "off",
            "shaped now": result.shaped_now,
            "changed settings": ", ".join(result.changed_fields) or "none",
            "settings": dg.MetadataValue.json(result.summary.settings),
            **figures(overall),
            "final outcome by agent": table(_by_agent(metrics)),
        }
    )


def _by_agent(metrics: dict[str, Any]) -> list[dict[str, Any]]:
    agents = [key.removesuffix("/reward/mean") for key in metrics if key.endswith("/reward/mean")]
    return [
        {
            "agent": agent,
            **{title: metrics[f"{agent}/reward/{name}"] for name, title in _STATISTICS.items()},
        }
        for agent in agents
    ]
