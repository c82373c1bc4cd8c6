"""Counts over the whole store, for summaries, metadata and checks."""

from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import rejections, scored_runs, step_rows, tasks, trajectories

_TOLERANCE = 1e-6


@dataclass(frozen=True, slots=True)
class Totals:
    trajectories: int
    steps: int
    tasks: int
    rejected: int
    labels: dict[str, int]
    undated: int
    future_dated: int
    before_first_day: int
    incomplete: int  # runs on which a scorer failed, to be asked again
    last_change: float | None  # Unix time


def _count(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count().filter(condition)


def totals(store: Store, first_day: date = date.min) -> Totals:
    runs = trajectories.c
    waiting = runs.task_id.in_(sa.select(tasks.c.task_id).where(tasks.c.incomplete))
    with store.read() as connection:
        steps, undated, future, early, incomplete, last_change = connection.execute(
            sa.select(
                sa.func.coalesce(sa.func.sum(runs.step_count), 0),
                _count(runs.day_basis == "undated"),
                _count(runs.day_basis == "future"),
                _count(runs.day < first_day),
                _count(waiting),
                sa.func.max(runs.changed_at),
            )
        ).one()
        by_label = connection.execute(sa.select(runs.label, sa.func.count()).group_by(runs.label))
        labels = dict(sorted(by_label))
        task_count, rejected = (
            connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
            for table in (tasks, rejections)
        )
    return Totals(
        sum(labels.values()),
        int(steps),
        task_count,
        rejected,
        labels,
        undated,
        future,
        early,
        incomplete,
        last_change,
    )


def rewards_out_of_range(store: Store) -> int:
    query = sa.select(_count(~step_rows.c.reward.between(0, 1)))
    with store.read() as connection:
        return connection.execute(query).scalar_one()


def runs_whose_credits_miss(store: Store) -> int:
    """Runs with an outcome and a step that ran, whose credits do not add up to that outcome."""
    outcome = scored_runs.c.final_outcome
    gap = sa.func.abs(sa.func.coalesce(sa.func.sum(step_rows.c.credit), 0.0) - outcome)
    missing = (
        sa.select(scored_runs.c.trajectory_id)
        .join_from(scored_runs, step_rows, step_rows.c.trajectory_id == scored_runs.c.trajectory_id)
        .where(outcome.is_not(None), step_rows.c.status != "not_reached")
        .group_by(scored_runs.c.trajectory_id, outcome)
        .having(gap > _TOLERANCE * (1 + sa.func.abs(outcome)))
    )
    with store.read() as connection:
        query = sa.select(sa.func.count()).select_from(missing.subquery())
        return connection.execute(query).scalar_one()
