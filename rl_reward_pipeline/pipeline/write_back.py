"""Sending the stored rewards back to each queue's database."""

from collections.abc import Sequence

from rl_reward_pipeline.core.errors import SourceError, UsageError
from rl_reward_pipeline.core.trajectory import StepRow
from rl_reward_pipeline.model.exploration import exploration_entry
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import other_queues
from rl_reward_pipeline.sources.queue.attempts import latest_that_ran
from rl_reward_pipeline.sources.queue.reader import read_families
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.store.scored_runs import load_scored_tasks
from rl_reward_pipeline.training.write_back import WriteBack, write_rewards

_BATCH_TASKS = 500


def write_back(project: Project) -> list[WriteBack]:
    """One result for each queue, or none unless it is turned on. A failed queue stops no other."""
    settings, queues = project.config.write_back, project.config.queue_sources
    if not (settings.enabled or settings.dry_run):
        return []
    if settings.url and len(queues) > 1:
        raise UsageError("[write_back] url fits one queue; leave it out to use each source's own.")
    results = []
    for source in queues:
        try:
            results.append(_write_queue(project, source))
        except SourceError as error:
            results.append(
                WriteBack(source.name, settings.table, settings.dry_run, error=str(error))
            )
    return results


def _write_queue(project: Project, source: QueueSource) -> WriteBack:
    config, others = project.config, other_queues(project, source)
    # A row that has been deleted is left out, since the rewards' table may point at the queue.
    ids = sorted(read_families(source))
    steps: dict[int, Sequence[StepRow]] = {}
    bonuses = []
    for start in range(0, len(ids), _BATCH_TASKS):
        for task in load_scored_tasks(project.store, ids[start : start + _BATCH_TASKS]):
            latest = latest_that_ran((run.trajectory for run in task), others)
            for run in (run for run in task if run.trajectory is latest):
                steps[int(run.trajectory.task_id)] = run.rows
                if run.trajectory.succeeded is not None and run.trajectory.finished_at:
                    bonuses.append(exploration_entry(run, config.exploration))
    return write_rewards(source, config.write_back, steps, list(filter(None, bonuses)))
