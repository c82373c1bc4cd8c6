"""Each run's outcome before and after shaping."""

from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.shape import shape
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.days import days_of, note_changed
from rl_reward_pipeline.store.documents import to_json
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.schema import bodies, shaped_outcomes, trajectories

_BATCH_RUNS = 2000
_decode_shaping = msgspec.json.Decoder(Shaping).decode
_WITH_OUTCOME = (
    sa.select(shaped_outcomes.c.shaping)
    .join_from(trajectories, shaped_outcomes, shaped_outcomes.c.trajectory_id == trajectories.c.id)
    .where(shaped_outcomes.c.final.is_not(None))
    .order_by(trajectories.c.id)
)


def unshaped_batches(store: Store, settings_key: str) -> list[range]:
    """Ranges of `trajectories.sequence` that hold all the runs not shaped under these settings."""
    batch = trajectories.c.sequence // sa.literal(_BATCH_RUNS, literal_execute=True)
    with store.read() as connection:
        numbers = sorted(connection.scalars(_unshaped(settings_key, batch).distinct()))
    return [range(number * _BATCH_RUNS, (number + 1) * _BATCH_RUNS) for number in numbers]


def save_shapings(store: Store, batch: range, settings: ShapingSettings, settings_key: str) -> int:
    """Shape under the write lock, so that no run changes between reading and writing."""
    runs = trajectories.c
    query = _unshaped(settings_key, runs.id, runs.outcome)
    query = query.where(runs.sequence >= batch.start, runs.sequence < batch.stop)
    with store.write() as connection:
        if settings.enabled:
            query = query.join(bodies, bodies.c.trajectory_id == runs.id).add_columns(bodies.c.body)
        shapings = {
            run_id: shape(decode_trajectory(*body), settings) if body else Shaping(raw, raw, raw)
            for run_id, raw, *body in connection.execute(query)
        }
        rows = [
            {
                "trajectory_id": run_id,
                "settings_key": settings_key,
                "raw": shaping.raw,
                "shaped": shaping.shaped,
                "final": shaping.final,
                "shaping": to_json(shaping),
            }
            for run_id, shaping in shapings.items()
        ]
        store.upsert(connection, shaped_outcomes, rows)
        note_changed(store, connection, days_of(connection, runs.id, shapings))
    return len(rows)


def _unshaped(settings_key: str, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    own = shaped_outcomes.c.trajectory_id == trajectories.c.id
    return (
        sa.select(*columns)
        .outerjoin_from(trajectories, shaped_outcomes, own)
        .where(shaped_outcomes.c.settings_key.is_distinct_from(settings_key))
    )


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
