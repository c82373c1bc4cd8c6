"""What each day's scored runs come to, for the partitions of `step_scores`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.schema import model_diagnoses, scored_runs, trajectories
from rl_reward_pipeline.store.scores import stored_lineages, stored_scores
from rl_reward_pipeline.store.staleness import Days

SCORER_FAILED = "the scorer failed on this task, and is asked again at the next reading"
_BATCH_TASKS = 500


@dataclass(frozen=True, slots=True)
class DayTotals:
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


@dataclass(slots=True)
class Coverage:
    """Of one scorer: the steps that it gave a value, and by reason those that it did not."""

    scored: int = 0
    left: Counter[str] = field(default_factory=Counter)


def day_totals(store: Store, days: Days, first_day: date = date.min) -> dict[date, DayTotals]:
    """By day. Days before `first_day` are counted with it, here and below."""
    scored = scored_runs.c
    query = _by_day(
        days,
        first_day,
        sa.func.count(),
        sa.func.sum(trajectories.c.step_count),
        sa.func.count().filter(scored.label == "success"),
        sa.func.count().filter(scored.label == "failure"),
        sa.func.sum(scored.rewarded_steps),
        sa.func.coalesce(sa.func.sum(scored.mean_reward * scored.rewarded_steps), 0.0),
    ).group_by("partition")
    with store.read() as connection:
        return {row[0]: DayTotals(*row[1:]) for row in sorted(connection.execute(query))}


def day_versions(store: Store, days: Days, first_day: date) -> dict[date, str]:
    """A hash that changes with a day's runs, their scores and a model's diagnoses of them."""
    own = model_diagnoses.c.trajectory_id == scored_runs.c.trajectory_id
    made_by = scored_runs.c.lineage_key, sa.func.coalesce(model_diagnoses.c.asker, "")
    sums = sa.func.count(), sa.func.sum(trajectories.c.sequence)
    rewards = sa.func.coalesce(sa.func.sum(scored_runs.c.mean_reward), 0.0)
    query = (
        _by_day(days, first_day, *made_by, *sums, rewards)
        .outerjoin(model_diagnoses, own)
        .group_by("partition", scored_runs.c.lineage_key, model_diagnoses.c.asker)
    )
    parts = defaultdict(list)
    with store.read() as connection:
        for day, lineage, asker, runs, order, reward in sorted(connection.execute(query)):
            parts[day].append((lineage, asker, runs, int(order), round(reward, 6)))
    return {day: digest(own) for day, own in parts.items()}


def day_diagnoses(store: Store, days: Days, first_day: date) -> dict[date, list[Diagnosis]]:
    query = _by_day(days, first_day, as_overridden("diagnosis"))
    found = defaultdict(list)
    with store.read() as connection:
        for day, text in connection.execute(query.where(scored_runs.c.diagnosis.is_not(None))):
            found[day].append(decode_diagnosis(text))
    return dict(found)


def day_flags(store: Store, days: Days, first_day: date) -> dict[date, Counter[str]]:
    """By day and flag, the number of runs."""
    query = _by_day(days, first_day, scored_runs.c.flags).where(scored_runs.c.flags.is_not(None))
    found: dict[date, Counter[str]] = defaultdict(Counter)
    with store.read() as connection:
        for day, flags in connection.execute(query):
            found[day].update(set(msgspec.json.decode(flags)))
    return dict(found)


def day_coverage(store: Store, days: Days, first_day: date) -> dict[date, dict[str, Coverage]]:
    """By day and scorer."""
    runs = trajectories.c
    query = _by_day(
        days, first_day, *runs["task_id", "id", "step_count"], scored_runs.c.lineage_key
    )
    found: dict[date, dict[str, Coverage]] = defaultdict(lambda: defaultdict(Coverage))
    with store.read() as connection:
        lineages, rows = (
            stored_lineages(connection),
            connection.execute(query.order_by(runs.task_id)),
        )
        for batch in rows.partitions(_BATCH_TASKS):
            scores = stored_scores(connection, {row.task_id for row in batch})
            for day, _, run_id, steps, lineage in batch:
                for name in lineages[lineage].scorers:
                    coverage, own = found[day][name], scores.get(name, {}).get(run_id)
                    left = [one.reason for one in own or () if one.value is None]
                    coverage.left.update([SCORER_FAILED] * steps if own is None else left)
                    coverage.scored += len(own or ()) - len(left)
    return {day: dict(sorted(own.items())) for day, own in found.items()}


def _by_day(days: Days, first_day: date, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    partition = sa.case((trajectories.c.day < first_day, first_day), else_=trajectories.c.day)
    return (
        sa.select(partition.label("partition"), *columns)
        .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
        .where(trajectories.c.day.between(days.first, days.last))
    )
