"""Finding the runs that step labels name, without reading their text."""

from collections.abc import Iterable

import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.schema import trajectories


def locate_runs(store: Store, run_ids: Iterable[str]) -> dict[str, tuple[str, int]]:
    """The task and the number of steps of each of these runs that is stored."""
    query = sa.select(*trajectories.c["id", "task_id", "step_count"])
    with store.read() as connection:
        rows = select_in(connection, query, trajectories.c.id, run_ids)
        return {row.id: (row.task_id, row.step_count) for row in rows}
