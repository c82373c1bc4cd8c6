"""What still needs scoring. A task is stale until it is scored with the current lineage."""

from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from rl_reward_pipeline.core.sampling import TaskHeader
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import tasks, trajectories


@dataclass(frozen=True, slots=True)
class Days:
    """From `first` to `last`, both included."""

    first: date = date.min
    last: date = date.max

    def __contains__(self, day: object) -> bool:
        return isinstance(day, date) and self.first <= day <= self.last


def stale_days(store: Store, lineage_key: str) -> dict[date, int]:
    """How many runs of each day wait to be scored."""
    # As a join, SQLite would walk every run by its day.
    stale = sa.select(tasks.c.task_id).where(tasks.c.scored_with.is_distinct_from(lineage_key))
    query = (
        sa.select(trajectories.c.day, sa.func.count())
        .where(trajectories.c.task_id.in_(stale))
        .group_by(trajectories.c.day)
    )
    with store.read() as connection:
        return dict(sorted(connection.execute(query)))


def list_tasks(
    store: Store, days: Days | None = None, stale_under: str | None = None
) -> list[TaskHeader]:
    """Tasks with an attempt on those days; with `stale_under`, only those stale for that key."""
    query = sa.select(*tasks.c["task_id", "size", "lot"])
    if days is not None:
        on_days = trajectories.c.day.between(days.first, days.last)
        query = query.where(tasks.c.task_id.in_(sa.select(trajectories.c.task_id).where(on_days)))
    if stale_under is not None:
        query = query.where(tasks.c.scored_with.is_distinct_from(stale_under))
    with store.read() as connection:
        return [TaskHeader(*row) for row in sorted(connection.execute(query))]


def is_current(store: Store, task_id: str, lineage_key: str) -> bool:
    done = sa.and_(tasks.c.scored_with == lineage_key, ~tasks.c.incomplete)
    query = sa.select(tasks.c.task_id).where(tasks.c.task_id == task_id, done)
    with store.read() as connection:
        return connection.scalar(query) is not None


def reopen_incomplete(store: Store) -> None:
    """Make stale again the tasks on which a scorer failed for the time being."""
    with store.write() as connection:
        connection.execute(
            tasks.update().where(tasks.c.incomplete).values(scored_with=None, incomplete=False)
        )
