"""Measuring how far the rewards can be trusted, on the store or on given runs."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.sampling import TaskHeader
from rl_reward_pipeline.core.trajectory import Task, Trajectory, group_tasks
from rl_reward_pipeline.evaluation.compare import compare
from rl_reward_pipeline.evaluation.learning import (
    CAUSE_STEPS,
    CORRECTED,
    refitted_rewards,
    signal_diagnoses,
    with_labels,
)
from rl_reward_pipeline.evaluation.memo import VERSION, Entries, Memo
from rl_reward_pipeline.evaluation.readings import Candidate
from rl_reward_pipeline.evaluation.results import RULES, Evaluation
from rl_reward_pipeline.evaluation.samples import draw, thinned, within_budget
from rl_reward_pipeline.evaluation.to_label import worth_labelling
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
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.labelled_runs import locate_runs
from rl_reward_pipeline.store.samples import count_tasks, headers_of, tasks_within
from rl_reward_pipeline.store.to_label import stored_worth_labelling
from rl_reward_pipeline.store.trajectories import load_tasks

_DOCUMENT = "evaluation"
_MEMO = "evaluation_memo"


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
        evaluation = evaluate_store(project, labels, remember=True)
        evaluation = replace(evaluation, notes=(*notes, *evaluation.notes))
        save_document(store, _DOCUMENT, evaluation, key)
    return evaluation


def evaluate_methods(project: Project, rewards: str, others: Sequence[str]) -> Evaluation:
    """These scorers, enabled or not, and GAE on `rewards`, on the evaluation's sample."""
    return evaluate_store(project, project_labels(project), [rewards, RULES, *others])


def evaluate_store(
    project: Project, labels: Labels, only: Sequence[str] = (), *, remember: bool = False
) -> Evaluation:
    """The enabled scorers with their stored models, on a sample of the stored tasks.

    With `only`, those scorers in their place, and GAE on the first. To `remember` is to keep each
    task's scores in the store, and to score only the tasks that have none there.
    """
    config, store = project.config, project.require_store()
    engine, (sample, total) = project.engine([RULES, *only]), _sample(project, labels)
    if config.evaluation.refit:
        labelled = [] if only else labelled_tasks(store, labels.run_ids)
        engine = engine.fit((run for task in labelled for run in task), labels, [LabelLearner.name])
    candidates = {name: _candidate(project, engine, name) for name in only or engine.active.names}
    key = _memo_key(engine, candidates)
    memo = Memo(load_document(store, _MEMO, Entries, key) or {}) if remember else Memo()
    with ThreadPoolExecutor(1) as pool:  # the database ranks every failure, which needs no Python
        to_label = None if only else pool.submit(stored_worth_labelling, store, labels)
        evaluation = compare(
            engine.shaped(sample),
            candidates,
            only[0] if only else engine.active.reward,
            config.evaluation,
            None if labels.is_empty else labels,
            config.advantage if only or config.advantage.method == "gae" else None,
            total_tasks=total,
            chooser=engine.model(Chooser.name),
            refitted=None
            if only
            else refitted_rewards(engine, sample, labels, config.evaluation, memo),
            memo=memo,
        )
    if to_label:
        evaluation = with_labels(
            evaluation, engine, _with_causes(store, labels), labels, to_label.result(), memo
        )
    if remember:
        save_document(store, _MEMO, memo.used, key)
    return evaluation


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
        refitted=refitted_rewards(engine, tasks, labels, config.evaluation, Memo()),
    )
    to_label = worth_labelling(signal_diagnoses(engine, tasks), labels)
    return with_labels(evaluation, engine, tasks, labels, to_label, Memo())


def _memo_key(engine: RewardEngine, candidates: Mapping[str, Candidate]) -> str:
    """All that a task's results depend on, besides the task."""
    names = {*engine.learners, CORRECTED}
    present = {name: (engine.settings_key(name), engine.model(name).version) for name in names}
    previous = {name: one.previous.version for name, one in candidates.items() if one.previous}
    return digest(VERSION, engine.lineage().key, present, previous)


def _sample(project: Project, labels: Labels) -> tuple[list[Task], int]:
    """With the number of stored tasks. Those with good or bad labels are drawn first."""
    labelled = locate_runs(project.store, {run_id for run_id, _ in labels.good})
    settings, favoured = project.config.evaluation, {task for task, _ in labelled.values()}
    budget = settings.max_steps
    with project.store.read() as connection:
        total, size = count_tasks(connection)
        share = budget // (2 * settings.min_tasks) if size > budget else budget  # one task's most
        whole = load_tasks(connection, tasks_within(connection, budget, share, favoured))
    thin = [thinned(t, max(2, len(t) * share // TaskHeader.of(t).size), labelled) for t in whole]
    return within_budget(thin, budget, favoured), total


def _with_causes(store: Store, labels: Labels) -> list[Task]:
    """Only those on which the blame will be measured: a model may have named very many causes."""
    located = [locate_runs(store, own).values() for own in (labels.causes, labels.model_causes)]
    with store.read() as connection:
        headers = [headers_of(connection, (task for task, _ in own)) for own in located]
        return load_tasks(connection, {task for own in headers for task in draw(own, CAUSE_STEPS)})


def _candidate(project: Project, engine: RewardEngine, name: str) -> Candidate:
    previous: ScorerModel | None = None
    for info in project.model_history(name)[1:2]:
        try:
            previous = models.load_model(project.store, info)
        except models.DamagedModelError:
            project.progress.warn(f"The previous model of {name} is damaged, so drift is unknown.")
    return Candidate(engine.scorer(name), engine.model(name), previous)
