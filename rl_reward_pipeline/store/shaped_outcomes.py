"""Each run's outcome before and after shaping."""

from collections.abc import Callable, Iterator

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.days import days_of, note_changed
from rl_reward_pipeline.store.documents import to_json
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.schema import bodies, shaped_outcomes, trajectories

_decode_shaping = msgspec.json.Decoder(Shaping).decode
_WITH_OUTCOME = (
    sa.select(shaped_outcomes.c.shaping)
    .join_from(trajectories, shaped_outcomes, shaped_outcomes.c.trajectory_id == trajectories.c.id)
    .where(shaped_outcomes.c.final.is_not(None))
    .order_by(trajectories.c.id)
)


def unshaped_runs(store: Store, settings_key: str) -> list[str]:
    query = (
        sa.select(trajectories.c.id)
        .outerjoin(shaped_outcomes, shaped_outcomes.c.trajectory_id == trajectories.c.id)
        .where(shaped_outcomes.c.settings_key.is_distinct_from(settings_key))
    )
    with store.read() as connection:
        return sorted(connection.scalars(query))


def save_shapings(
    store: Store, run_ids: list[str], settings_key: str, shape: Callable[[Trajectory], Shaping]
) -> None:
    """Shape under the write lock, so that no run changes between reading and writing."""
    with store.write() as connection:
        rows = []
        for row in select_in(connection, sa.select(bodies), bodies.c.trajectory_id, run_ids):
            shaping = shape(decode_trajectory(row.body))
            rows.append(
                {
                    "trajectory_id": row.trajectory_id,
                    "settings_key": settings_key,
                    "raw": shaping.raw,
                    "shaped": shaping.shaped,
                    "final": shaping.final,
                    "shaping": to_json(shaping),
                }
            )
        store.upsert(connection, shaped_outcomes, rows)
        note_changed(store, connection, days_of(connection, trajectories.c.id, run_ids))


def shaped_trajectories(store: Store, settings_key: str) -> Iterator[tuple[Trajectory, Shaping]]:
    """The runs with an outcome that were shaped under these settings, a few at a time."""
    query = (
        _WITH_OUTCOME.where(shaped_outcomes.c.settings_key == settings_key)
        .join(bodies, bodies.c.trajectory_id == trajectories.c.id)
        .add_columns(bodies.c.body)
    )
    with store.read() as connection:
        for row in connection.execute(query.execution_options(yield_per=100)):
            yield decode_trajectory(row.body), _decode_shaping(row.shaping)
