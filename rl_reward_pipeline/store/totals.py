"""Counts over the whole store, for summaries, metadata and checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

import sqlalchemy as sa

from rl_reward_pipeline.core.sums import count_in, merged
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import rejections, scored_runs, step_rows, tasks, trajectories
from rl_reward_pipeline.store.sums import Helpers, Measure, by_day, keep_sums, on_days, overall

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


@dataclass(slots=True)
class StoredRuns:
    runs: int = 0
    steps: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    day_bases: dict[str, int] = field(default_factory=dict)
    last_change: Annotated[float, max] = 0.0


@dataclass(slots=True)
class WrongRows:
    rewards_out_of_range: int = 0
    # Runs with an outcome and a step that ran, whose credits do not add up to that outcome.
    runs_whose_credits_miss: int = 0


def totals(store: Store, first_day: date = date.min) -> Totals:
    waiting = trajectories.c.task_id.in_(sa.select(tasks.c.task_id).where(tasks.c.incomplete))
    count = sa.select(sa.func.count())
    with store.read() as connection:
        days = by_day(connection, STORED_RUNS)
        task_count, rejected, incomplete = (
            connection.execute(query).scalar_one()
            for query in (
                count.select_from(tasks),
                count.select_from(rejections),
                count.where(waiting),
            )
        )
    stored = merged(StoredRuns, days.values())
    return Totals(
        stored.runs,
        stored.steps,
        task_count,
        rejected,
        dict(sorted(stored.labels.items())),
        stored.day_bases.get("undated", 0),
        stored.day_bases.get("future", 0),
        sum(own.runs for day, own in days.items() if day < first_day),
        incomplete,
        stored.last_change or None,
    )


def wrong_rows(store: Store, helpers: Helpers | None = None) -> WrongRows:
    """A day's step rows are read once after each change to it."""
    keep_sums(store, _WRONG_ROWS, helpers=helpers)
    with store.read() as connection:
        return overall(connection, _WRONG_ROWS)


def _add_up_stored(connection: sa.Connection, days: Mapping[date, StoredRuns]) -> None:
    runs = trajectories.c
    alike = runs.day, runs.label, runs.day_basis
    sums = sa.func.count(), sa.func.sum(runs.step_count), sa.func.max(runs.changed_at)
    query = sa.select(*alike, *sums).where(on_days(days)).group_by(*alike)
    for day, label, basis, count, steps, last_change in connection.execute(query):
        own = days[day]
        own.runs += count
        own.steps += int(steps)
        own.last_change = max(own.last_change, last_change)
        count_in(own.labels, label, count)
        count_in(own.day_bases, basis, count)


def _add_up_wrong(connection: sa.Connection, days: Mapping[date, WrongRows]) -> None:
    """Grouped in the order of the rows' key, so that nothing is sorted."""
    runs, steps, run_id = trajectories.c, step_rows.c, step_rows.c.trajectory_id
    own_day = sa.select(runs.day).where(runs.id == run_id).scalar_subquery()
    outcomes = sa.select(scored_runs.c.final_outcome).where(scored_runs.c.trajectory_id == run_id)
    outcome = outcomes.scalar_subquery()
    outside = sa.func.count().filter(~steps.reward.between(0, 1))
    credit = sa.func.sum(sa.func.coalesce(steps.credit, 0.0)).filter(steps.status != "not_reached")
    misses = sa.func.abs(credit - outcome) > _TOLERANCE * (1 + sa.func.abs(outcome))
    query = (
        sa.select(own_day, outside, misses)
        .select_from(step_rows)
        .where(run_id.in_(sa.select(runs.id).where(on_days(days))))
        .group_by(run_id)
        .having(sa.or_(outside > 0, misses))
    )
    for day, rewards, missed in connection.execute(query):
        days[day].rewards_out_of_range += rewards
        days[day].runs_whose_credits_miss += bool(missed)


STORED_RUNS = Measure("stored runs", StoredRuns, _add_up_stored)
_WRONG_ROWS = Measure("wrong rows", WrongRows, _add_up_wrong)
