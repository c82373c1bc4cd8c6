"""Removing runs, and all that the store derived from them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.database import Store, delete_in, select_in
from rl_reward_pipeline.store.forgotten import TASK_KINDS, already_barred, bar, task_bar
from rl_reward_pipeline.store.identities import forget_identities
from rl_reward_pipeline.store.log_tasks import LOG_PREFIX
from rl_reward_pipeline.store.schema import trajectories
from rl_reward_pipeline.store.sources import drop_mentions
from rl_reward_pipeline.store.trajectories import delete_runs

_RUNS = sa.select(*trajectories.c["id", "task_id", "scripted"])


@dataclass(frozen=True, slots=True)
class Selection:
    run_ids: frozenset[str] = frozenset()
    task_ids: frozenset[str] = frozenset()
    before: date | None = None


@dataclass(frozen=True, slots=True)
class Forgotten:
    run_ids: list[str]
    agents: set[str]  # that have no run left


def select_runs(connection: sa.Connection, selection: Selection) -> dict[str, str]:
    """The task of each selected run. An id that was never stored is refused as a slip."""
    rows = list(select_in(connection, _RUNS, trajectories.c.id, selection.run_ids))
    barred = already_barred(connection, "run", selection.run_ids)
    if unknown := selection.run_ids - barred - {row.id for row in rows}:
        raise UsageError(f"No stored run has the id {min(unknown)!r}. Nothing was removed.")
    for task_id in sorted(selection.task_ids):
        rows += _attempts_at(connection, task_id)
    if selection.before:
        rows += connection.execute(_RUNS.where(trajectories.c.day < selection.before))
    return {row.id: row.task_id for row in rows}


def _attempts_at(connection: sa.Connection, task_id: str) -> list[Any]:
    """Where a queue row and a log's task have one id, `3` is the row and `log:3` the log's."""
    plain = task_id.removeprefix(LOG_PREFIX)
    rows = list(select_in(connection, _RUNS, trajectories.c.task_id, {task_id, plain}))
    logged = [row for row in rows if not row.scripted]
    queued = [row for row in rows if row.scripted and task_id == plain]
    if not (queued or logged or any(already_barred(connection, k, [plain]) for k in TASK_KINDS)):
        raise UsageError(f"No stored task has the id {task_id!r}. Nothing was removed.")
    return queued or logged


def agents_of(connection: sa.Connection, run_ids: Collection[str] | None = None) -> set[str]:
    """Who ran, or took a step in, these runs; without `run_ids`, any run."""
    agents = set()
    for column in (trajectories.c.id, schema.step_rows.c.trajectory_id):
        query = sa.select(column.table.c.agent).distinct()
        rows = (
            connection.execute(query)
            if run_ids is None
            else select_in(connection, query, column, run_ids)
        )
        agents |= {row.agent for row in rows if row.agent}
    return agents


def forget_runs(store: Store, selection: Selection, kept_documents: Collection[str]) -> Forgotten:
    with store.write() as connection:
        found = select_runs(connection, selection)
        attempts = (row for one in selection.task_ids for row in _attempts_at(connection, one))
        tasks = {task_bar(row.task_id, row.scripted) for row in attempts}
        bar(store, connection, found, tasks, selection.before)
        agents = agents_of(connection, found)
        if found:
            forget_identities(connection, found)
            delete_runs(store, connection, found)
            agents -= agents_of(connection)
            drop_mentions(connection, agents)
            _drop_answers(connection, set(found.values()))
            # Models and summaries mix all runs, so they are made anew.
            connection.execute(schema.models.delete())
            connection.execute(schema.agent_credits.delete())
            connection.execute(schema.day_sums.delete())
            connection.execute(
                schema.documents.delete().where(schema.documents.c.name.not_in(kept_documents))
            )
    return Forgotten(sorted(found), agents)


def _drop_answers(connection: sa.Connection, task_ids: set[str]) -> None:
    """Also those under no stored task: a run may have had another task when they were cached."""
    task = schema.cache.c.task_id
    delete_in(connection, task, task_ids)
    stored = sa.exists().where(schema.tasks.c.task_id == task)
    connection.execute(schema.cache.delete().where(task != "", ~stored))
