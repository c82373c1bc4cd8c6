"""Scoring the store's stale tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from rl_reward_pipeline.core.sampling import TaskHeader, batches
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store import scores, staleness
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.trajectories import load_tasks

MAX_RANGE_DAYS = 31
_MAX_GAP_DAYS = 10  # Dagster records empty days too, so a longer gap starts another run


@dataclass(frozen=True, slots=True)
class Shard:
    """One of `count` parts of the tasks, split by a hash of their family."""

    index: int = 0
    count: int = 1


def stale_days(project: Project) -> dict[date, int]:
    """How many runs wait to be scored, by partition. The first partition holds all older days."""
    first_day = project.config.automation.first_day
    waiting: dict[date, int] = {}
    for day, runs in staleness.stale_days(project.store, project.lineage().key).items():
        waiting[max(day, first_day)] = waiting.get(max(day, first_day), 0) + runs
    return waiting


def day_ranges(days: Sequence[date]) -> list[Days]:
    """Ranges that cover the sorted `days`, one for each Dagster run."""
    ranges: list[Days] = []
    for day in days:
        if (
            ranges
            and day - ranges[-1].first < timedelta(MAX_RANGE_DAYS)
            and day - ranges[-1].last <= timedelta(_MAX_GAP_DAYS)
        ):
            ranges[-1] = Days(ranges[-1].first, day)
        else:
            ranges.append(Days(day, day))
    return ranges


def stored_days(project: Project, partitions: Days) -> Days:
    """The days of the store that these partitions stand for."""
    holds_older = partitions.first <= project.config.automation.first_day
    return Days(date.min if holds_older else partitions.first, partitions.last)


def tasks_to_score(
    project: Project, days: Days | None, extra_scorers: Sequence[str] = ()
) -> list[TaskHeader]:
    stale_under = None if extra_scorers else project.lineage().key
    return staleness.list_tasks(project.store, days and stored_days(project, days), stale_under)


def score_stale(
    project: Project,
    days: Days | None = None,
    shard: Shard | None = None,
    extra_scorers: Sequence[str] = (),
) -> int:
    """Score each stale task with an attempt on `days`, whole. Returns how many runs were scored.

    `extra_scorers` are added to the `scores` of those days' tasks, stale or not.
    """
    shard = shard or Shard()
    waiting = tasks_to_score(project, days, extra_scorers)
    work = list(batches(t for t in waiting if t.family_hash % shard.count == shard.index))
    if not work:
        return 0
    store, engine = project.store, project.engine(extra_scorers)
    lineage, scored_with = engine.lineage(), project.prior.with_models(engine.models).lineage().key
    count = 0
    for task_ids in project.progress.track(work, "Scoring", len(work)):
        with store.read() as connection:
            inputs = scores.inputs_keys(connection, task_ids)
            tasks = load_tasks(connection, task_ids)
            known = scores.reusable_scores(connection, inputs, lineage)
        scored = engine.score_tasks(tasks, known)
        count += scores.save_scores(store, scored, inputs, lineage, scored_with)
    return count
