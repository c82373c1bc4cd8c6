"""What the report reads: every run's header and shaping, and the weakest steps of some."""

from collections.abc import Iterator, Sequence

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.diagnoses import as_overridden
from rl_reward_pipeline.store.schema import (
    bodies,
    scored_runs,
    shaped_outcomes,
    step_rows,
    trajectories,
)
from rl_reward_pipeline.store.trajectories import decode_trajectory

_decode_shaping = msgspec.json.Decoder(Shaping).decode


def run_headers(store: Store) -> list[RunHeader]:
    """Of every scored run."""
    query = sa.select(
        *trajectories.c["id", "task_id", "day", "day_basis", "sequence", "agent"],
        scored_runs.c.label,
        trajectories.c.step_count,
        *scored_runs.c["rewarded_steps", "mean_reward", "min_reward", "novelty"],
        as_overridden("blame"),
    ).join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
    with store.read() as connection:
        return list(map(RunHeader._make, connection.execute(query)))


def run_shapings(store: Store) -> list[tuple[str | None, Shaping]]:
    """The agent and the shaping of each run with an outcome."""
    alike = (trajectories.c.agent, shaped_outcomes.c.shaping)
    query = (
        sa.select(*alike, sa.func.count())
        .join_from(
            trajectories, shaped_outcomes, shaped_outcomes.c.trajectory_id == trajectories.c.id
        )
        .where(shaped_outcomes.c.raw.is_not(None))
        .group_by(*alike)
    )
    found = []
    with store.read() as connection:
        for agent, shaping, count in connection.execute(query):
            found += [(agent, _decode_shaping(shaping))] * count
    return found


def weak_steps(
    store: Store, runs: Sequence[RunHeader]
) -> Iterator[tuple[RunHeader, int, Step, float | None, str, str]]:
    """Each run's breaking step, or else its lowest-scored: its index, reward and both reasons."""
    scored, steps, ids = scored_runs.c, step_rows.c, [run.id for run in runs]
    is_weakest = sa.case(
        (scored.breaking_step.is_(None), steps.reward == scored.min_reward),
        else_=steps.step_index == as_overridden("breaking_step"),
    )
    weakest = (
        sa.select(
            *steps["trajectory_id", "step_index", "reward", "reason"], as_overridden("blame_reason")
        )
        .join_from(scored_runs, step_rows, steps.trajectory_id == scored.trajectory_id)
        .where(is_weakest)
        .order_by(steps.step_index.desc())
    )
    with store.read() as connection:
        found = {row[0]: row for row in select_in(connection, weakest, scored.trajectory_id, ids)}
        texts = select_in(connection, sa.select(bodies), bodies.c.trajectory_id, found)
        body = {row.trajectory_id: row.body for row in texts}
    for run in runs:
        if row := found.get(run.id):
            step = decode_trajectory(body[run.id]).steps[row.step_index]
            yield run, row.step_index, step, row.reward, row.reason, row.blame_reason
