"""What each partition of `step_scores` shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.sums import Sums, merged
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.metadata import figures, table
from rl_reward_pipeline.diagnosis.ranking import rank_sums
from rl_reward_pipeline.model.run_sums import Counts, RunSums
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import stored_days
from rl_reward_pipeline.store.day_totals import (
    COVERAGE,
    SCORED_RUNS,
    Coverage,
    cited_diagnoses,
    day_versions,
)
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.sums import Measure, by_day, keep_sums

VERSION = "version of these scores"
_SHOWN = 5
_LINKED_KINDS = 3


def describe_empty_day() -> dict[str, Any]:
    return _figures(Counts())


def shown_versions(project: Project, partitions: Days) -> dict[date, str]:
    """For each day with scored runs, a hash that changes with anything that it shows."""
    config, days = project.config, stored_days(project, partitions)
    versions = day_versions(project.store, days, config.automation.first_day)
    link = viewer_link(config).value
    return {day: digest(version, link)[:12] for day, version in versions.items()}


def describe_days(project: Project, partitions: Days) -> Iterator[tuple[date, dict[str, Any]]]:
    versions = shown_versions(project, partitions)  # first, so that it is never newer than the rest
    store, days = project.store, stored_days(project, partitions)
    for measure in (SCORED_RUNS, COVERAGE):
        keep_sums(store, measure, days, project.workers)
    with store.read() as connection:
        runs = _by_partition(project.config, connection, SCORED_RUNS, days)
        coverage = _by_partition(project.config, connection, COVERAGE, days)
        surest = cited_diagnoses(
            connection, [run for own in runs.values() for _, run in own.surest]
        )
    for offset in range((partitions.last - partitions.first).days + 1):
        day = partitions.first + timedelta(offset)
        own = runs.get(day) or RunSums()
        metadata = _figures(own.counts)
        if own.counts.runs:
            metadata |= _failures(project.config, day, own, surest)
            metadata |= {"scorers": _scorers(coverage[day]), VERSION: versions.get(day, "")}
        yield day, metadata


def _by_partition(
    config: Config, connection: sa.Connection, measure: Measure[Sums], days: Days
) -> dict[date, Sums]:
    """The first partition holds all older days."""
    parts = defaultdict(list)
    for day, sums in by_day(connection, measure, days).items():
        parts[max(day, config.automation.first_day)].append(sums)
    return {day: merged(measure.shape, own) for day, own in parts.items()}


def _figures(day: Counts) -> dict[str, Any]:
    return {"dagster/partition_row_count": day.steps} | figures(
        {
            "runs": day.runs,
            "failed runs": day.failures,
            "success rate": day.success_rate,
            "mean reward": day.mean_reward,
        }
    )


def _failures(
    config: Config, day: date, sums: RunSums, diagnoses: Mapping[str, Diagnosis]
) -> dict[str, Any]:
    days = {"to" if day == config.automation.first_day else "day": day}
    link, kinds = partial(viewer_link, config, "runs", **days), rank_sums(sums.kinds, {})
    flagged = [
        (name, title, sums.flags[name]) for name, title in FLAGS.items() if name in sums.flags
    ]
    surest = (diagnoses[run_id] for _, run_id in sums.surest)
    return {
        "open these runs": link(),
        "commonest kinds of failure": table(
            ({"kind": one.kind.title, "runs": one.runs} for one in kinds), _SHOWN
        ),
        **{f"open: {one.kind.title}": link(kind=one.name) for one in kinds[:_LINKED_KINDS]},
        "flags": table({"flag": title, "runs": runs} for _, title, runs in flagged),
        **{f"open: {title}": link(flag=name) for name, title, _ in flagged},
        "likeliest breaking steps": table(
            (
                {"run": d.trajectory_id, "step": d.step, "blame": d.confidence, "why": d.cause}
                for d in surest
            ),
            total=sums.blamed,
        ),
    }


def _scorers(coverage: Mapping[str, Coverage]) -> Any:
    return table(
        {
            "scorer": name,
            "steps scored": own.scored,
            "steps left": sum(own.left.values()),
            "why": _commonest(Counter(own.left)),
        }
        for name, own in sorted(coverage.items())
    )


def _commonest(reasons: Counter[str]) -> str:
    shown = reasons.most_common(3)
    others = reasons.total() - sum(count for _, count in shown)
    parts = [f"{count:,}: {reason}" for reason, count in shown]
    return "; ".join([*parts, f"{others:,}: other reasons"] if others else parts)
