"""The `reward_model` asset."""

import dagster as dg
from pydantic import Field

from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.scorers.registry import SCORER_NAMES


class TrainingConfig(dg.Config):
    retrain: bool = Field(default=False, description="Train again even if nothing is due.")
    scorers: list[str] = Field(
        default=[],
        description=f"Which to train, of {', '.join(SCORER_NAMES)}. Empty: the enabled ones.",
    )


@dg.asset(deps=["shaped_outcomes"], group_name="rewards", kinds={"pytorch"})
def reward_model(config: TrainingConfig, project: ProjectResource) -> dg.MaterializeResult[None]:
    """One frozen, cross-fitted model for each scorer, and one for choosing among attempts.

    A model is trained on the first run, when its settings change, when the history has doubled,
    and on request. A new one that is clearly worse on held-out folds is not taken.
    """
    trained = train(project, retrain=config.retrain, names=config.scorers)
    models = [
        {
            "scorer": one.model.scorer,
            "version": one.model.version,
            "this run": one.decision,
            "model": one.model.summary,
        }
        for one in trained
    ]
    figures = {
        f"{one.model.scorer}: {name}": figure
        for one in trained
        for name, figure in one.model.figures.items()
    }
    return dg.MaterializeResult(
        metadata={"models": table(models), **figures},
        data_version=dg.DataVersion(project.lineage().key),
    )
