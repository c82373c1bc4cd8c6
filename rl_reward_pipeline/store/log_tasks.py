"""A log's task and a queue row are never one task. Where their ids clash, the log's gives way."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from rl_reward_pipeline.store.database import select_in
from rl_reward_pipeline.store.encoded_runs import EncodedRun
from rl_reward_pipeline.store.schema import tasks, trajectories

LOG_PREFIX = "log:"


def meaning_of(task_id: str) -> str:
    return (
        f"Task {task_id} means the queue's row. A log has a task of that id too, "
        f"which is {LOG_PREFIX}{task_id}."
    )


def logged_tasks(connection: sa.Connection, task_ids: Collection[str]) -> set[str]:
    """Those of the ids that a log gave to a stored task."""
    query = sa.select(trajectories.c.task_id).where(~trajectories.c.scripted)
    rows = select_in(connection, query, trajectories.c.task_id, task_ids)
    return {row.task_id for row in rows} | renamed_tasks(connection, task_ids)


def queue_tasks(connection: sa.Connection, task_ids: Iterable[str]) -> set[str]:
    """Those of the ids that are stored queue rows'."""
    query = sa.select(trajectories.c.task_id).where(trajectories.c.scripted)
    return {row.task_id for row in select_in(connection, query, trajectories.c.task_id, task_ids)}


def queue_task_keys(connection: sa.Connection) -> dict[str, str]:
    """By the id of each stored queue row, the key that covers all its attempts."""
    rows = sa.select(trajectories.c.task_id).where(trajectories.c.scripted)
    query = sa.select(tasks.c.task_id, tasks.c.inputs_key).where(tasks.c.task_id.in_(rows))
    return {row.task_id: row.inputs_key for row in connection.execute(query)}


def renamed_tasks(connection: sa.Connection, task_ids: Iterable[str]) -> set[str]:
    """Those of the ids whose logged task has given way, if only to a row that is now forgotten."""
    ids = (LOG_PREFIX + task_id for task_id in task_ids)
    rows = select_in(connection, sa.select(tasks.c.task_id), tasks.c.task_id, ids)
    return {row.task_id.removeprefix(LOG_PREFIX) for row in rows}


def set_apart(connection: sa.Connection, runs: Iterable[EncodedRun]) -> list[EncodedRun]:
    """The logged runs whose task's id is a queue row's, each under a task of its own."""
    numbered = [run for run in runs if not run.scripted and run.task_id.lstrip("-").isdecimal()]
    ids = {run.task_id for run in numbered}
    clashing = queue_tasks(connection, ids) | renamed_tasks(connection, ids)
    return [
        run.named(run.id, LOG_PREFIX + run.task_id) for run in numbered if run.task_id in clashing
    ]
