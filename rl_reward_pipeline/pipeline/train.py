"""Training each model when it is due, and keeping the better of old and new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
from statistics import fmean, stdev

from rl_reward_pipeline.core.trajectory import Task, Trajectory, group_tasks
from rl_reward_pipeline.model.parts import PARTS, LearnedPart
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel
from rl_reward_pipeline.store import models
from rl_reward_pipeline.store.totals import totals
from rl_reward_pipeline.store.trajectories import sample_runs

_STANDARD_ERRORS = 2  # how far above the old model's loss counts as clearly worse


@dataclass(frozen=True, slots=True)
class Training:
    model: models.ModelInfo
    decision: str


def train(
    project: Project, *, retrain: bool = False, names: Sequence[str] | None = None
) -> list[Training]:
    """Bring the models of `names`, or of all enabled scorers and the other parts, up to date."""
    store = project.store

    @cache
    def history() -> list[Trajectory]:
        return sample_runs(store, project.config.scorers.training_steps)

    with store.lock("training"):
        runs = totals(store).trajectories
        wanted = [
            name if name in PARTS else project.prior.catalog.checked(name)
            for name in names or project.prior.learners
        ]
        return [_update(project, name, runs, retrain, history) for name in wanted]


def why_due(current: models.ModelInfo | None, runs: int) -> str | None:
    if current is None:
        return "it had no model for these settings"
    if runs > 0 and runs >= 2 * current.history_runs:
        return "the history has doubled"
    return None


def clearly_worse(
    learner: Scorer | LearnedPart, tasks: Sequence[Task], new: ScorerModel, old: ScorerModel
) -> bool:
    """Whether the new model's held-out losses exceed the old one's by more than chance."""
    old_losses = learner.held_out_losses(tasks, old)
    new_losses = learner.held_out_losses(tasks, new)
    if len(old_losses) != len(new_losses) or len(old_losses) < 2:
        return False
    gaps = [after - before for after, before in zip(new_losses, old_losses, strict=True)]
    return fmean(gaps) > _STANDARD_ERRORS * stdev(gaps) / sqrt(len(gaps))


def _update(
    project: Project, name: str, runs: int, retrain: bool, history: Callable[[], list[Trajectory]]
) -> Training:
    current = next(iter(project.model_history(name)), None)
    why = "retraining was asked for" if retrain else why_due(current, runs)
    decision = "up to date"
    if why:
        project.progress.say(f"Training {name}: {why}.")
        decision = f"{_train(project, name, runs, history())}: {why}"
    return Training(project.model_history(name)[0], decision)


def _train(project: Project, name: str, runs: int, history: Sequence[Trajectory]) -> str:
    engine, store = project.prior, project.store
    new = engine.fit(history, names=[name]).model(name)
    for current in project.model_history(name):
        try:
            old = models.load_model(store, current)
        except models.DamagedModelError:
            models.drop_model(store, current)
            continue
        if old.data == new.data:
            models.keep_model(store, current, runs, new.summary)
            return "trained, with no change"
        learner = PARTS.get(name) or engine.scorer(name)
        if clearly_worse(learner, engine.shaped(group_tasks(history)), new, old):
            models.keep_model(store, current, runs, old.summary)
            return "kept, since the new model was clearly worse on held-out folds"
        break
    models.save_model(store, name, engine.settings_key(name), new, runs)
    return "trained"
