"""The `reward_model` asset."""

from collections.abc import Sequence

import dagster as dg
from pydantic import Field

from rl_reward_pipeline.defs.metadata import figures, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.model.parts import PARTS
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.scorers.registry import ScorerCatalog


class TrainingConfig(dg.Config):
    retrain: bool = Field(default=False, description="Train again even if nothing is due.")
    scorers: list[str] = Field(
        default=[],
        description=f"Which to train, of {', '.join(ScorerCatalog().names)}. "
        "Empty: the enabled ones.",
    )


def checked_scorers(project: Project, names: Sequence[str], also: Sequence[str] = ()) -> list[str]:
    """The launchpad's names, as the catalog spells them. Its form cannot ignore letter case."""
    valid = [*project.prior.catalog.names, *also]
    plain = [name.strip().lower() for name in names]
    for name, given in zip(plain, names, strict=True):
        if name not in valid and name not in project.prior.catalog:
            raise dg.Failure(f"Choose from {', '.join(valid)}. There is no scorer {given!r}.")
    return list(dict.fromkeys(plain))


@dg.asset(deps=["shaped_outcomes", "step_labels"], group_name="rewards", kinds={"pytorch"})
def reward_model(config: TrainingConfig, project: ProjectResource) -> dg.MaterializeResult[None]:
    """One frozen, cross-fitted model for each scorer, and one for choosing among attempts.

    A model is trained on the first run, when its settings change, when the history has doubled,
    and on request. A new one that is clearly worse on held-out folds is not taken.
    """
    names = checked_scorers(project, config.scorers, also=list(PARTS))
    trained = train(project, retrain=config.retrain, names=names)
    models = [
        {
            "scorer": one.model.scorer,
            "version": one.model.version,
            "this run": one.decision,
            "model": one.model.summary,
        }
        for one in trained
    ]
    measured = {
        f"{one.model.scorer}: {name}": figure
        for one in trained
        for name, figure in one.model.figures.items()
    }
    return dg.MaterializeResult(
        metadata={"models": table(models), **figures(measured)},
        data_version=dg.DataVersion(project.lineage().key),
    )
