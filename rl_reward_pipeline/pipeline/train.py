"""Training each model when it is due, and keeping the better of old and new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
from statistics import fmean, stdev

from rl_reward_pipeline.core.facts.steps import remembering_facts
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.trajectory import Task, group_tasks
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.model.parts import PARTS, LearnedPart
from rl_reward_pipeline.pipeline.labels import labelled_tasks, project_labels
from rl_reward_pipeline.pipeline.labels_due import note_taught, why_labels_are_due
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel
from rl_reward_pipeline.store import models
from rl_reward_pipeline.store.totals import totals
from rl_reward_pipeline.store.trajectories import sample_runs

_STANDARD_ERRORS = 2  # how far above the old model's loss counts as clearly worse
_UP_TO_DATE = "up to date"


@dataclass(frozen=True, slots=True)
class Training:
    model: models.ModelInfo
    decision: str


def train(
    project: Project,
    *,
    retrain: bool = False,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
) -> list[Training]:
    """Bring the models of `names`, or of all enabled scorers and the other parts, up to date.

    `labels` take the place of the project's.
    """
    store = project.store

    @cache
    def history() -> list[Task]:
        runs = sample_runs(store, project.config.scorers.training_steps)
        return project.prior.shaped(group_tasks(runs))

    with store.lock("training"), remembering_facts():
        runs = totals(store).trajectories
        wanted = [
            name if name in PARTS else project.prior.catalog.checked(name)
            for name in names or project.prior.learners
        ]
        asked = "retraining was asked for" if retrain else None
        return [
            _update_lessons(project, runs, asked, labels or project_labels(project))
            if name == LabelLearner.name
            else _update(project, name, runs, asked, history)
            for name in wanted
        ]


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


def _update_lessons(project: Project, runs: int, why: str | None, labels: Labels) -> Training:
    store = project.store

    def taught() -> list[Task]:
        return project.prior.shaped(labelled_tasks(store, labels.run_ids))

    why = why or why_labels_are_due(store, labels)
    training = _update(project, LabelLearner.name, runs, why, taught, labels)
    if training.decision != _UP_TO_DATE:
        note_taught(store, labels)
    return training


def _update(
    project: Project,
    name: str,
    runs: int,
    why: str | None,
    history: Callable[[], list[Task]],
    labels: Labels | None = None,
) -> Training:
    why = why or why_due(next(iter(project.model_history(name)), None), runs)
    decision = _UP_TO_DATE
    if why:
        project.progress.say(f"Training {name}: {why}.")
        decision = f"{_train(project, name, runs, history(), labels)}: {why}"
    return Training(project.model_history(name)[0], decision)


def _train(
    project: Project, name: str, runs: int, history: Sequence[Task], labels: Labels | None
) -> str:
    engine, store = project.prior, project.store
    new = engine.train(name, history, labels)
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
        if clearly_worse(learner, history, new, old):
            models.keep_model(store, current, runs, old.summary)
            return "kept, since the new model was clearly worse on held-out folds"
        break
    models.save_model(store, name, engine.settings_key(name), new, runs)
    return "trained"
