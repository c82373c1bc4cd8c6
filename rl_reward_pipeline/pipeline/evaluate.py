"""Measuring how far the rewards can be trusted, on the store or on given runs."""

from collections.abc import Sequence
from dataclasses import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.sampling import TaskHeader
from rl_reward_pipeline.core.trajectory import Task, Trajectory, group_tasks
from rl_reward_pipeline.evaluation.compare import compare
from rl_reward_pipeline.evaluation.learning import refitted_rewards, signal_diagnoses, with_labels
from rl_reward_pipeline.evaluation.readings import Candidate
from rl_reward_pipeline.evaluation.results import RULES, Evaluation
from rl_reward_pipeline.evaluation.samples import draw, thinned, within_budget
from rl_reward_pipeline.model.choice import Chooser
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.labels import (
    configured_fault,
    fault_note,
    labelled_tasks,
    project_labels,
)
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.store import models
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.labelled_runs import locate_runs
from rl_reward_pipeline.store.staleness import list_tasks
from rl_reward_pipeline.store.trajectories import load_tasks

_DOCUMENT = "evaluation"


def stored_evaluation(store: Store) -> Evaluation | None:
    """The latest evaluation, if there has been one."""
    return load_document(store, _DOCUMENT, Evaluation)


def update_evaluation(project: Project) -> Evaluation:
    """Evaluate the store again, unless it, the settings and the labels are all as they were."""
    store, settings = project.store, project.config.evaluation
    fault = configured_fault(project.config)
    notes = (fault_note(fault),) if fault else ()
    for note in notes:
        project.progress.warn(note)
    labels = project_labels(project)
    given = labels.standing, labels.neutral, labels.unused
    key = digest(change_count(store), project.lineage().key, settings.fingerprint(), given, notes)
    evaluation = load_document(store, _DOCUMENT, Evaluation, key)
    if evaluation is None or not evaluation.complete:
        evaluation = evaluate_store(project, labels)
        evaluation = replace(evaluation, notes=(*notes, *evaluation.notes))
        save_document(store, _DOCUMENT, evaluation, key)
    return evaluation


def evaluate_methods(project: Project, rewards: str, others: Sequence[str]) -> Evaluation:
    """These scorers, enabled or not, and GAE on `rewards`, on the evaluation's sample."""
    return evaluate_store(project, project_labels(project), [rewards, RULES, *others])


def evaluate_store(project: Project, labels: Labels, only: Sequence[str] = ()) -> Evaluation:
    """The enabled scorers with their stored models, on a sample of the stored tasks.

    With `only`, those scorers in their place, and GAE on the first.
    """
    config, store = project.config, project.require_store()
    located = locate_runs(store, {run_id for run_id, _ in labels.good})
    headers, engine = list_tasks(store), project.engine([RULES, *only])
    sample = _sample(project, headers, {run_id: task for run_id, (task, _) in located.items()})
    labelled = [] if only else labelled_tasks(store, labels.run_ids)
    if config.evaluation.refit:
        engine = engine.fit((run for task in labelled for run in task), labels, [LabelLearner.name])
    evaluation = compare(
        engine.shaped(sample),
        {name: _candidate(project, engine, name) for name in only or engine.active.names},
        only[0] if only else engine.active.reward,
        config.evaluation,
        None if labels.is_empty else labels,
        config.advantage if only or config.advantage.method == "gae" else None,
        total_tasks=len(headers),
        chooser=engine.model(Chooser.name),
        refitted=None if only else refitted_rewards(engine, sample, labels, config.evaluation),
    )
    if only:
        return evaluation
    return with_labels(evaluation, engine, labelled, labels, load_diagnoses(store))


def evaluate_given(
    runs: Sequence[Trajectory], labels: Labels, engine: RewardEngine, config: Config
) -> Evaluation:
    """All of these runs, under the engine's scorers and every one that costs nothing to try."""
    engine = engine.adding(["hindsight", RULES, "at_grpo"]).fit(runs, labels)
    tasks = group_tasks(runs)
    evaluation = compare(
        engine.shaped(tasks),
        {name: Candidate(engine.scorer(name), engine.model(name)) for name in engine.active.names},
        engine.active.reward,
        config.evaluation,
        None if labels.is_empty else labels,
        config.advantage,
        chooser=engine.model(Chooser.name),
        refitted=refitted_rewards(engine, tasks, labels, config.evaluation),
    )
    return with_labels(evaluation, engine, tasks, labels, signal_diagnoses(engine, tasks))


def _sample(project: Project, headers: list[TaskHeader], labelled: dict[str, str]) -> list[Task]:
    """`labelled` gives the task of each run with labels. Those tasks are drawn first."""
    settings, favoured = project.config.evaluation, set(labelled.values())
    budget = settings.max_steps
    share = budget  # the most that one task may take
    if sum(header.size for header in headers) > budget:
        share = budget // (2 * settings.min_tasks)
    chosen = draw((replace(h, size=min(h.size, share)) for h in headers), budget, favoured)
    with project.store.read() as connection:
        whole = load_tasks(connection, chosen)
    thin = [thinned(t, max(2, len(t) * share // TaskHeader.of(t).size), labelled) for t in whole]
    return within_budget(thin, budget, favoured)


def _candidate(project: Project, engine: RewardEngine, name: str) -> Candidate:
    previous: ScorerModel | None = None
    for info in project.model_history(name)[1:2]:
        try:
            previous = models.load_model(project.store, info)
        except models.DamagedModelError:
            project.progress.warn(f"The previous model of {name} is damaged, so drift is unknown.")
    return Candidate(engine.scorer(name), engine.model(name), previous)
