"""Finding the runs that step labels name."""

from collections.abc import Iterable

import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.schema import bodies, trajectories


def locate_runs(store: Store, run_ids: Iterable[str]) -> dict[str, tuple[str, int]]:
    """The task and the number of steps of each of these runs that is stored."""
    query = sa.select(*trajectories.c["id", "task_id", "step_count"])
    with store.read() as connection:
        rows = select_in(connection, query, trajectories.c.id, run_ids)
        return {row.id: (row.task_id, row.step_count) for row in rows}


def load_run(connection: sa.Connection, run_id: str) -> Trajectory | None:
    body = connection.scalar(sa.select(bodies.c.body).where(bodies.c.trajectory_id == run_id))
    return None if body is None else decode_trajectory(body)
