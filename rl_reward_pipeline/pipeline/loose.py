"""Scoring files on their own: no store, and models that learn from just those files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rl_reward_pipeline.core.sampling import TaskHeader, batches, training_sample
from rl_reward_pipeline.core.trajectory import Rejection, ScoredRun, Task, Trajectory, group_tasks
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.progress import Progress
from rl_reward_pipeline.pipeline.scoring import score_tasks, shaped
from rl_reward_pipeline.scorers.active import ActiveScorers
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.registry import build_scorer
from rl_reward_pipeline.sources.logs import log_files, read_log
from rl_reward_pipeline.sources.settings import LogSource


@dataclass(frozen=True, slots=True)
class LooseRuns:
    tasks: list[Task]  # shaped
    order: list[str]  # the runs' ids, as the files have them
    rejected: list[Rejection]

    def in_order(self, scored: Iterable[ScoredRun]) -> list[ScoredRun]:
        by_id = {run.trajectory.id: run for run in scored}
        return [by_id[run_id] for run_id in self.order if run_id in by_id]


def loose_sources(paths: Sequence[Path], config: Config) -> list[LogSource]:
    """A path that lies in a configured source is read with that source's settings."""
    sources = []
    for path in paths:
        inside = (s for s in config.log_sources if path.resolve().is_relative_to(s.path.resolve()))
        settings = next(inside, None) or LogSource(path=path)
        sources.append(settings.model_copy(update={"path": path}))
    return sources


def read_loose(sources: Sequence[LogSource], config: Config, progress: Progress) -> LooseRuns:
    files = {file.name: (file, one) for one in sources for file in log_files(one, Path.cwd())}
    runs: dict[str, Trajectory] = {}
    rejected = []
    for file, source in progress.track(files.values(), "Reading logs", len(files)):
        for record in read_log(file, source):
            if isinstance(record, Rejection):
                rejected.append(record)
            else:
                runs[record.id] = record
    return LooseRuns(shaped(group_tasks(runs.values()), config.shaping), list(runs), rejected)


def train_loose(
    tasks: Sequence[Task], active: ActiveScorers, config: Config, progress: Progress
) -> dict[str, tuple[Scorer, ScorerModel]]:
    chosen = set(training_sample(map(TaskHeader.of, tasks), config.scorers.training_steps))
    history = [task for task in tasks if task[0].task_id in chosen]
    services = ScorerServices(notify=progress.say)
    built = [build_scorer(name, config.scorers, services) for name in active.names]
    return {
        scorer.name: (scorer, scorer.train(history))
        for scorer in progress.track(built, "Training", len(built))
    }


def score_loose(
    tasks: Sequence[Task], active: ActiveScorers, config: Config, progress: Progress
) -> Iterator[ScoredRun]:
    """The same scores that a store holding just these tasks would get."""
    scorers = train_loose(tasks, active, config, progress)
    by_id = {task[0].task_id: task for task in tasks}
    work = list(batches(map(TaskHeader.of, tasks)))
    for task_ids in progress.track(work, "Scoring", len(work)):
        for task in score_tasks([by_id[key] for key in task_ids], scorers, active, config):
            yield from task.runs
