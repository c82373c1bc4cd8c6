"""Counts over the whole store, for summaries, metadata and checks."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.diagnoses import as_overridden
from rl_reward_pipeline.store.schema import rejections, scored_runs, step_rows, tasks, trajectories
from rl_reward_pipeline.store.staleness import Days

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


@dataclass(frozen=True, slots=True)
class DayTotals:
    """Of one day's scored runs."""

    runs: int = 0
    steps: int = 0
    successes: int = 0
    failures: int = 0
    rewarded_steps: int = 0
    reward_sum: float = 0.0

    @property
    def success_rate(self) -> float | None:
        judged = self.successes + self.failures
        return self.successes / judged if judged else None

    @property
    def mean_reward(self) -> float | None:
        return self.reward_sum / self.rewarded_steps if self.rewarded_steps else None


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


def day_totals(store: Store, days: Days, first_day: date = date.min) -> dict[date, DayTotals]:
    """By day. Days before `first_day` are counted with it."""
    scored = scored_runs.c
    query = (
        sa.select(
            _partition(first_day).label("partition"),
            sa.func.count(),
            sa.func.sum(trajectories.c.step_count),
            _count(scored.label == "success"),
            _count(scored.label == "failure"),
            sa.func.sum(scored.rewarded_steps),
            sa.func.coalesce(sa.func.sum(scored.mean_reward * scored.rewarded_steps), 0.0),
        )
        .join_from(trajectories, scored_runs, scored.trajectory_id == trajectories.c.id)
        .where(trajectories.c.day.between(days.first, days.last))
        .group_by("partition")
    )
    with store.read() as connection:
        return {row[0]: DayTotals(*row[1:]) for row in sorted(connection.execute(query))}


def likeliest_breaks(
    store: Store, days: Days, first_day: date, per_day: int = 5
) -> dict[date, list[dict[str, Any]]]:
    """By day, the failed runs whose breaking step is the most certain."""
    scored, day = scored_runs.c, _partition(first_day)
    place = sa.func.row_number().over(
        partition_by=day, order_by=(as_overridden("blame").desc(), scored.trajectory_id)
    )
    ranked = (
        sa.select(
            day.label("day"),
            place.label("place"),
            scored.trajectory_id,
            *map(as_overridden, ("breaking_step", "blame", "blame_reason")),
        )
        .join_from(trajectories, scored_runs, scored.trajectory_id == trajectories.c.id)
        .where(trajectories.c.day.between(days.first, days.last), scored.blame.is_not(None))
        .subquery()
    )
    query = sa.select(ranked).where(ranked.c.place <= per_day).order_by(ranked.c.place)
    found: dict[date, list[dict[str, Any]]] = {}
    with store.read() as connection:
        for on_day, _, *cells in connection.execute(query):
            row = dict(zip(("run", "step", "blame", "why"), cells, strict=True))
            found.setdefault(on_day, []).append(row)
    return found


def _partition(first_day: date) -> sa.ColumnElement[date]:
    return sa.case((trajectories.c.day < first_day, first_day), else_=trajectories.c.day)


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
