"""What must stay out of the store. Ids are kept only as hashes."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date

import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.encoded_runs import EncodedRun
from rl_reward_pipeline.store.log_tasks import LOG_PREFIX
from rl_reward_pipeline.store.schema import forgotten

# Format 1 had only the first, which keeps out both a queue row and a log's task of that id.
TASK_KINDS = ("task", "queue_task", "log_task")


def task_bar(task_id: str, scripted: bool) -> tuple[str, str]:
    """The kind and id under which a run's task is barred."""
    if scripted:
        return "queue_task", task_id
    return "log_task", task_id.removeprefix(LOG_PREFIX)


def bar(
    store: Store,
    connection: sa.Connection,
    run_ids: Iterable[str],
    tasks: Iterable[tuple[str, str]],
    before: date | None,
) -> None:
    """`tasks` are as `task_bar` gives them."""
    rows = [{"kind": "run", "value": digest(run_id)} for run_id in run_ids]
    rows += [{"kind": kind, "value": digest(task_id)} for kind, task_id in tasks]
    rows += [{"kind": "before", "value": before.isoformat()}] if before else []
    store.upsert(connection, forgotten, rows)


def already_barred(connection: sa.Connection, kind: str, ids: Iterable[str]) -> set[str]:
    by_hash = {digest(one): one for one in ids}
    query = sa.select(forgotten.c.value).where(forgotten.c.kind == kind)
    return {by_hash[row.value] for row in select_in(connection, query, forgotten.c.value, by_hash)}


def barred_ids(connection: sa.Connection, runs: Sequence[EncodedRun]) -> set[str]:
    """The ids of those runs that may not be stored."""
    if connection.scalar(sa.select(forgotten.c.kind).limit(1)) is None:
        return set()
    latest = sa.select(sa.func.max(forgotten.c.value)).where(forgotten.c.kind == "before")
    before = date.fromisoformat(connection.scalar(latest) or date.min.isoformat())
    ids = {run.task_id.removeprefix(LOG_PREFIX) for run in runs} | {run.task_id for run in runs}
    tasks = {(kind, one) for kind in TASK_KINDS for one in already_barred(connection, kind, ids)}
    return already_barred(connection, "run", (run.id for run in runs)) | {
        run.id
        for run in runs
        if not tasks.isdisjoint([("task", run.task_id), task_bar(run.task_id, run.scripted)])
        or (run.finished_at and run.finished_at.astimezone(UTC).date() < before)
    }
