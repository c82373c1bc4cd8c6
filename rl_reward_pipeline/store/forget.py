"""Removing runs, and all that the store derived from them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.database import Store, delete_in, select_in
from rl_reward_pipeline.store.forgotten import already_barred, bar
from rl_reward_pipeline.store.schema import trajectories
from rl_reward_pipeline.store.trajectories import delete_runs


@dataclass(frozen=True, slots=True)
class Selection:
    run_ids: frozenset[str] = frozenset()
    task_ids: frozenset[str] = frozenset()
    before: date | None = None


def select_runs(connection: sa.Connection, selection: Selection) -> dict[str, str]:
    """The task of each selected run. An id that was never stored is refused as a slip."""
    query = sa.select(*trajectories.c["id", "task_id"])
    found: dict[str, str] = {}
    for kind, column, ids in (
        ("run", trajectories.c.id, selection.run_ids),
        ("task", trajectories.c.task_id, selection.task_ids),
    ):
        own = {row.id: row.task_id for row in select_in(connection, query, column, ids)}
        known = {*(own if kind == "run" else own.values()), *already_barred(connection, kind, ids)}
        if unknown := sorted(ids - known):
            raise UsageError(f"No stored {kind} has the id {unknown[0]!r}. Nothing was removed.")
        found |= own
    if selection.before:
        older = connection.execute(query.where(trajectories.c.day < selection.before))
        found |= {row.id: row.task_id for row in older}
    return found


def forget_runs(store: Store, selection: Selection, kept_documents: Collection[str]) -> list[str]:
    """Returns the ids of the runs that were removed."""
    with store.write() as connection:
        found = select_runs(connection, selection)
        bar(store, connection, found, selection.task_ids, selection.before)
        if found:
            delete_runs(store, connection, found)
            delete_in(connection, schema.cache.c.task_id, found.values())
            # Models and summaries mix all runs, so they are made anew.
            connection.execute(schema.models.delete())
            connection.execute(schema.agent_credits.delete())
            connection.execute(
                schema.documents.delete().where(schema.documents.c.name.not_in(kept_documents))
            )
    return sorted(found)
