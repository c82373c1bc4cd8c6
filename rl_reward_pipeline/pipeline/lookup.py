"""Scoring one task on request: a queue row as it is now, or a stored run."""

from rl_reward_pipeline.core.errors import SourceError, UsageError
from rl_reward_pipeline.core.trajectory import ScoredRun, Task, Trajectory, group_tasks
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.sources.queue.attempts import latest_that_ran
from rl_reward_pipeline.store import staleness
from rl_reward_pipeline.store.log_tasks import logged_tasks, meaning_of, queue_tasks
from rl_reward_pipeline.store.model_diagnoses import with_model_diagnoses
from rl_reward_pipeline.store.scored_runs import load_scored_tasks
from rl_reward_pipeline.store.trajectories import find_task, load_tasks, sample_runs


class Lookup:
    """It stores no score and no model."""

    def __init__(self, project: Project, *, strict: bool = False) -> None:
        self._project, self._strict = project, strict
        self._trained_here: dict[str, ScorerModel] = {}

    def engine(self) -> RewardEngine:
        """The stored models. A scorer that has none learns from the stored runs, once."""
        project, engine = self._project, self._project.engine()
        waiting = [name for name in project.untrained() if name not in self._trained_here]
        if waiting and project.has_store:
            history = sample_runs(project.store, project.config.scorers.training_steps)
            if history:
                self._trained_here |= project.prior.fit(history, names=waiting).models
        return engine.with_models(self._trained_here | dict(engine.models))

    def find(self, wanted: str) -> list[ScoredRun]:
        """The queue task or stored run with this id; for a logged task's id, all its attempts."""
        project = self._project
        task_id = find_task(project.store, wanted) if project.has_store else None
        try:
            live = self._live(wanted)
        except SourceError as error:
            if task_id is None or self._strict:
                raise
            project.progress.warn(f"{error} Showing what is stored.")
            live = None
        if project.has_store and project.config.queue_sources:
            with project.store.read() as connection:
                if logged_tasks(connection, [wanted]) and (
                    live or queue_tasks(connection, [wanted])
                ):
                    project.progress.warn(meaning_of(wanted))
        if live is not None:
            return [run for run in self._scored(live.task_id, live) if run.trajectory.id == live.id]
        if task_id is None:
            hint = (
                "`rl-reward export --format jsonl` lists"
                if project.has_store
                else "run `rl-reward run` to store"
            )
            raise UsageError(f"No queue task or stored run has the id {wanted!r}; {hint} the runs.")
        attempts = self._scored(task_id)
        if named := [run for run in attempts if run.trajectory.id == wanted]:
            return named
        latest = latest_that_ran((run.trajectory for run in attempts), ())
        return [run for run in attempts if latest in (None, run.trajectory)]

    def family_of(self, scored: ScoredRun) -> list[ScoredRun]:
        """For a queue row, the latest attempt at each row of its family. A logged run is alone."""
        return [scored, *(self.find(task_id)[-1] for task_id in self.relatives(scored.trajectory))]

    def relatives(self, run: Trajectory) -> list[str]:
        """The ids of the other rows in a queue row's family."""
        if run.queue_attempt is None:
            return []
        from rl_reward_pipeline.pipeline.queue import family_tasks

        return sorted(family_tasks(self._project, run) - {run.task_id})

    def _live(self, wanted: str) -> Trajectory | None:
        if not self._project.config.queue_sources:
            return None  # which spares loading the instruction parser
        from rl_reward_pipeline.pipeline.queue import live_attempt

        return live_attempt(self._project, wanted)

    def _scored(self, task_id: str, live: Trajectory | None = None) -> list[ScoredRun]:
        """All attempts at a task with current scores. Those that are stale are scored in memory."""
        project = self._project
        stored: Task = ()
        if project.has_store:
            with project.store.read() as connection:
                stored = next(iter(load_tasks(connection, [task_id])), ())
            if live:  # a log's task gives way to the row only on the next run
                stored = tuple(run for run in stored if run.queue_attempt is not None)
            unchanged = live is None or live in stored
            if unchanged and staleness.is_current(project.store, task_id, project.lineage().key):
                return load_scored_tasks(project.store, [task_id])[0]
        runs = {run.id: run for run in (*stored, *filter(None, [live]))}
        scored = self.engine().score_tasks(group_tasks(runs.values()))[0].runs
        if not stored:
            return scored
        with project.store.read() as connection:
            answered = with_model_diagnoses(connection, scored)
        # An answer is about the stored run, which the live one may have left behind.
        pairs = zip(scored, answered, strict=True)
        return [new if runs[old.trajectory.id] in stored else old for old, new in pairs]
