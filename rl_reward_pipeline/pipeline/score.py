"""Scoring the store's stale tasks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from rl_reward_pipeline.core.sampling import TaskHeader, batches
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.scorers.registry import SELF_CONTAINED
from rl_reward_pipeline.store import scores, staleness
from rl_reward_pipeline.store.scores import TaskRows
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.trajectories import load_bodies

MAX_RANGE_DAYS = 31
WORTH_SPREADING = 20_000  # steps; fewer are scored before a worker has started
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


def day_ranges(days: Sequence[date], longest: int = MAX_RANGE_DAYS) -> list[Days]:
    """Ranges that cover the sorted `days`, one for each Dagster run."""
    ranges: list[Days] = []
    for day in days:
        if (
            ranges
            and day - ranges[-1].first < timedelta(longest)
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

    `extra_scorers` are added to the `scores` of those days' tasks, stale or not. They stay until
    a task is next stale.
    """
    shard = shard or Shard()
    waiting = tasks_to_score(project, days, extra_scorers)
    own = [task for task in waiting if task.family_hash % shard.count == shard.index]
    if not own:
        return 0
    engine, work = project.engine(), list(batches(own))
    if extra_scorers:
        counts = (_add_scorers(project, engine, task_ids, extra_scorers) for task_ids in work)
    else:
        is_much = sum(task.size for task in waiting) > WORTH_SPREADING
        done = project.workers.map(
            (_job(project, engine, task_ids) for task_ids in work),
            spread=is_much and SELF_CONTAINED.issuperset(engine.active.names),
        )
        counts = (save(rows) for save, rows in done)
    return sum(project.progress.track(counts, "Scoring", len(work)))


def ready_scorers(project: Project, names: Sequence[str]) -> None:
    """Train what a backfill with these scorers needs. Raises if one of them cannot work."""
    for name in names:
        project.prior.scorer(name)
    train(project, names=list(dict.fromkeys([*project.untrained(), *names])))


def _job(
    project: Project, engine: RewardEngine, task_ids: Sequence[str]
) -> tuple[Callable[[list[TaskRows]], int], Callable[[], list[TaskRows]]]:
    """The function that stores the tasks' rows, and the one that any process can make them with."""
    lineage, base = engine.lineage(), project.prior.with_models(engine.models).lineage()
    with project.store.read() as connection:
        inputs = scores.inputs_keys(connection, task_ids)
        bodies = load_bodies(connection, task_ids)
        known = scores.reusable_scores(connection, inputs, lineage)
    save = partial(scores.save_scores, project.store, lineage=lineage, base=base)
    return save, partial(scores.scored_rows, engine, bodies, known, inputs)


def _add_scorers(
    project: Project, engine: RewardEngine, task_ids: Sequence[str], names: Sequence[str]
) -> int:
    """Each task keeps what other backfills have added, even one that runs at the same time."""
    store, base = project.store, engine.lineage()
    while True:
        earlier, groups = scores.added_scorers(store, task_ids, base), defaultdict(list)
        for task_id in task_ids:
            kept = (name for name in earlier.get(task_id, ()) if name in engine.catalog)
            groups[frozenset({*names, *kept})].append(task_id)
        jobs = (_job(project, project.engine(added), own) for added, own in groups.items())
        done = [(save, score()) for save, score in jobs]
        with store.lock("added-scorers"):
            if scores.added_scorers(store, task_ids, base) == earlier:
                return sum(save(rows) for save, rows in done)
