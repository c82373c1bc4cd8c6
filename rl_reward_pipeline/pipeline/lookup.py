"""Scoring one task on request: a queue row as it is now, or a stored run."""

from collections.abc import Sequence

from rl_reward_pipeline.core.errors import SourceError, UsageError
from rl_reward_pipeline.core.trajectory import ScoredRun, Task, Trajectory, group_tasks
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.scoring import score_tasks, shaped
from rl_reward_pipeline.store import staleness
from rl_reward_pipeline.store.scored_runs import load_scored_tasks
from rl_reward_pipeline.store.trajectories import find_task, load_tasks, sample_tasks


def look_up(project: Project, wanted: str) -> list[ScoredRun]:
    """The queue task or stored run with this id; for a logged task's id, all its attempts."""
    task_id = find_task(project.store, wanted) if project.has_store else None
    try:
        live = _live(project, wanted)
    except SourceError as error:
        if task_id is None:
            raise
        project.progress.warn(f"{error} Showing what is stored.")
        live = None
    if live is not None:
        return [run for run in scored_task(project, live.task_id, live) if _id(run) == live.id]
    if task_id is None:
        hint = (
            "`rl-reward export --format jsonl` lists"
            if project.has_store
            else "run `rl-reward run` to store"
        )
        raise UsageError(f"No queue task or stored run has the id {wanted!r}; {hint} the runs.")
    attempts = scored_task(project, task_id)
    return [run for run in attempts if _id(run) == wanted] or attempts


def family_of(project: Project, scored: ScoredRun) -> list[ScoredRun]:
    """For a queue row, the latest attempt at each row of its family. A logged run stands alone."""
    others = relatives(project, scored.trajectory)
    return [scored, *(look_up(project, task_id)[-1] for task_id in others)]


def relatives(project: Project, run: Trajectory) -> list[str]:
    """The ids of the other rows in a queue row's family."""
    if run.format != "queue":
        return []
    from rl_reward_pipeline.pipeline.queue import family_tasks

    return sorted(family_tasks(project, run) - {run.task_id})


def _live(project: Project, wanted: str) -> Trajectory | None:
    if not project.config.queue_sources:
        return None  # which spares loading the instruction parser
    from rl_reward_pipeline.pipeline.queue import live_attempt

    return live_attempt(project, wanted)


def scored_task(project: Project, task_id: str, live: Trajectory | None = None) -> list[ScoredRun]:
    """All attempts at a task with current scores. Those that are stale are scored in memory."""
    stored: Task = ()
    if project.has_store:
        with project.store.read() as connection:
            stored = next(iter(load_tasks(connection, [task_id])), ())
        unchanged = live is None or live in stored
        if unchanged and staleness.is_current(project.store, task_id, project.lineage().key):
            return load_scored_tasks(project.store, [task_id])[0]
    runs = {run.id: run for run in (*stored, *filter(None, [live]))}
    return _score(project, shaped(group_tasks(runs.values()), project.config.shaping))


def _score(project: Project, tasks: Sequence[Task]) -> list[ScoredRun]:
    scorers = {}
    for name in project.active.names:
        scorer, model = project.scorer(name), project.model(name)
        if project.has_store and not project.model_history(name):
            # A scorer chosen for this once still deserves the history, but nothing is stored.
            history = sample_tasks(project.store, project.config.scorers.training_steps)
            model = scorer.train(shaped(history, project.config.shaping))
        scorers[name] = scorer, model
    scored = score_tasks(tasks, scorers, project.active, project.config)
    return [run for task in scored for run in task.runs]


def _id(run: ScoredRun) -> str:
    return run.trajectory.id
