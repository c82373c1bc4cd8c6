"""When each day's runs last changed, so that sums over the other days can be kept."""

from collections.abc import Collection, Iterable
from datetime import date
from itertools import chain

import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.documents import count_change
from rl_reward_pipeline.store.schema import changes, days, trajectories


def days_of(connection: sa.Connection, column: sa.Column[str], keys: Iterable[str]) -> set[date]:
    """The days of the runs whose `column`, of `trajectories`, holds one of the keys.

    A queue row brings those of its whole family, which shares one outcome among its agents.
    """
    runs = trajectories.c
    query = sa.select(runs.day, sa.case((runs.scripted, runs.family_id))).distinct()
    found = list(select_in(connection, query, column, keys))
    families = (family for _, family in found if family is not None)
    found += select_in(connection, query.where(runs.scripted), runs.family_id, families)
    return {day for day, _ in found}


def unit_of(runs: sa.FromClause) -> sa.ColumnElement[str]:
    """Whose outcome is split among agents: a queue row's family's, or a logged run's own."""
    return sa.case((runs.c.scripted, runs.c.family_id), else_=runs.c.id)


def days_of_units(connection: sa.Connection, units: Collection[str]) -> set[date]:
    runs, query = trajectories.c, sa.select(trajectories.c.day).distinct()
    logged = select_in(connection, query.where(~runs.scripted), runs.id, units)
    queued = select_in(connection, query.where(runs.scripted), runs.family_id, units)
    return {day for (day,) in chain(logged, queued)}


def note_changed(store: Store, connection: sa.Connection, changed: Iterable[date]) -> None:
    """Call it last in a transaction: writers beside each other take turns from here on."""
    count_change(connection)
    count = connection.scalar(sa.select(changes.c["count"]))
    store.upsert(connection, days, [{"day": day, "changes": count} for day in sorted(set(changed))])
