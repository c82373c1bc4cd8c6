"""Reading queue rows in the light of the attempts that are already stored."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.trajectory import Rejection, Task, Trajectory
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue_changes import QueueChanges
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.sources.queue.attempts import attempt_of, latest_that_ran, place_attempt
from rl_reward_pipeline.sources.queue.conversion import records_of
from rl_reward_pipeline.sources.queue.inputs import RowInputs
from rl_reward_pipeline.sources.queue.reader import open_queue, read_families, read_queue_task
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.store.encoded_runs import EncodedRun
from rl_reward_pipeline.store.sources import SourceFile
from rl_reward_pipeline.store.trajectories import load_tasks

_BATCH_ROWS = 100
_WORTH_SPREADING = 1000  # rows; fewer are converted before a worker has started

_Record = tuple[EncodedRun, None] | Rejection


def store_queue(project: Project, source: QueueSource, writer: RunWriter) -> None:
    """Stores each changed row as the attempt that it now stands for."""
    changes = QueueChanges(project.store, source, other_queues(project, source))
    with open_queue(source) as (problems, rows):
        records = chain(problems, _converted(project, source, changes.among(rows)))
        writer.read(SourceFile(source.name, source=source.name), records)
    writer.flush()
    changes.remember()


def queue_has_news(project: Project, source: QueueSource) -> bool:
    """Whether storing the queue could change anything. No row is converted."""
    changes = QueueChanges(project.store, source, other_queues(project, source))
    with open_queue(source) as (reported, rows):
        for item in changes.among(rows):
            if isinstance(item, RowInputs):
                return True
            reported.append(item)
    return reported != changes.rejections


def _converted(
    project: Project, source: QueueSource, items: Iterator[RowInputs | Rejection]
) -> Iterator[_Record]:
    """On several cores, if many rows have changed."""
    others = other_queues(project, source)

    def job(batch: list[RowInputs | Rejection]) -> tuple[None, Callable[[], list[_Record]]]:
        stored = _stored(project, [str(one.id) for one in batch if isinstance(one, RowInputs)])
        return None, partial(_convert, batch, stored, source, others)

    first = list(islice(items, _WORTH_SPREADING))
    spread = len(first) == _WORTH_SPREADING
    items = chain(first, items)
    jobs = map(job, iter(lambda: list(islice(items, _BATCH_ROWS)), []))
    for _, records in project.workers.map(jobs, spread=spread):
        yield from records


def _convert(
    batch: Sequence[RowInputs | Rejection],
    stored: Mapping[str, Task],
    source: QueueSource,
    others: Collection[str],
) -> list[_Record]:
    records: list[_Record] = []
    for item in batch:
        for record in records_of(item, source) if isinstance(item, RowInputs) else [item]:
            if isinstance(record, Trajectory):
                placed = place_attempt(record, stored.get(record.task_id, ()), others)
                records.append((EncodedRun.of(placed, source.name), None))
            else:
                records.append(record)
    return records


def live_attempt(project: Project, task_id: str) -> Trajectory | None:
    """The latest attempt that ran, given the row as it is now; None if no queue has it."""
    if not task_id.isdecimal() or len(task_id) > 19:
        return None
    unreachable = None
    for source in project.config.queue_sources:
        try:
            run = read_queue_task(source, int(task_id))
        except SourceError as error:
            unreachable = error
            continue
        if run is not None:
            for cause in attempt_of(run).unread:
                project.progress.warn(f"Row {task_id} of {source.name}: {cause}.")
            stored = _stored(project, [run.task_id]).get(run.task_id, ())
            others = other_queues(project, source)
            placed = place_attempt(run, stored, others)
            return latest_that_ran(
                [*(one for one in stored if one.id != placed.id), placed], others
            )
    if unreachable:
        raise unreachable
    return None


def family_tasks(project: Project, run: Trajectory) -> set[str]:
    """The ids of the rows that are now in this attempt's family."""
    tasks = {run.task_id}
    for source in project.config.queue_sources:
        if attempt_of(run).queue not in other_queues(project, source):
            families = read_families(source)
            tasks.update(task for task, family in families.items() if family == run.family_id)
    return tasks


def other_queues(project: Project, source: QueueSource) -> set[str]:
    return {queue.name for queue in project.config.queue_sources} - {source.name}


def _stored(project: Project, task_ids: Sequence[str]) -> dict[str, Task]:
    if not project.has_store:
        return {}
    with project.store.read() as connection:
        return {task[0].task_id: task for task in load_tasks(connection, task_ids)}
