"""What each partition of `step_scores` shows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.metadata import figures, table
from rl_reward_pipeline.diagnosis.ranking import rank_kinds
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import stored_days
from rl_reward_pipeline.store import day_totals as by_day
from rl_reward_pipeline.store.day_totals import Coverage, DayTotals
from rl_reward_pipeline.store.staleness import Days

VERSION = "version of these scores"
_SHOWN = 5
_LINKED_KINDS = 3


def describe_empty_day() -> dict[str, Any]:
    return _figures(DayTotals())


def shown_versions(project: Project, partitions: Days) -> dict[date, str]:
    """For each day with scored runs, a hash that changes with anything that it shows."""
    config, days = project.config, stored_days(project, partitions)
    versions = by_day.day_versions(project.store, days, config.automation.first_day)
    link = viewer_link(config).value
    return {day: digest(version, link)[:12] for day, version in versions.items()}


def describe_days(project: Project, partitions: Days) -> Iterator[tuple[date, dict[str, Any]]]:
    versions = shown_versions(project, partitions)  # first, so that it is never newer than the rest
    scope = project.store, stored_days(project, partitions), project.config.automation.first_day
    totals, coverage = by_day.day_totals(*scope), by_day.day_coverage(*scope)
    diagnoses, flags = by_day.day_diagnoses(*scope), by_day.day_flags(*scope)
    for offset in range((partitions.last - partitions.first).days + 1):
        day = partitions.first + timedelta(offset)
        metadata = _figures(totals.get(day, DayTotals()))
        if day in totals:
            metadata |= _failures(project.config, day, diagnoses.get(day, []), flags.get(day, {}))
            metadata |= {"scorers": _scorers(coverage.get(day, {})), VERSION: versions.get(day, "")}
        yield day, metadata


def _figures(day: DayTotals) -> dict[str, Any]:
    return {"dagster/partition_row_count": day.steps} | figures(
        {
            "runs": day.runs,
            "failed runs": day.failures,
            "success rate": day.success_rate,
            "mean reward": day.mean_reward,
        }
    )


def _failures(
    config: Config, day: date, diagnoses: Sequence[Diagnosis], flags: Mapping[str, int]
) -> dict[str, Any]:
    days = {"to" if day == config.automation.first_day else "day": day}
    link, kinds = partial(viewer_link, config, "runs", **days), rank_kinds(diagnoses)
    flagged = [(name, title, flags[name]) for name, title in FLAGS.items() if name in flags]
    surest = sorted(diagnoses, key=lambda one: (-one.confidence, one.trajectory_id))
    return {
        "open these runs": link(),
        "commonest kinds of failure": table(
            ({"kind": one.kind.title, "runs": len(one.diagnoses)} for one in kinds), _SHOWN
        ),
        **{f"open: {one.kind.title}": link(kind=one.name) for one in kinds[:_LINKED_KINDS]},
        "flags": table({"flag": title, "runs": runs} for _, title, runs in flagged),
        **{f"open: {title}": link(flag=name) for name, title, _ in flagged},
        "likeliest breaking steps": table(
            (
                {"run": d.trajectory_id, "step": d.step, "blame": d.confidence, "why": d.cause}
                for d in surest
                if d.step is not None
            ),
            _SHOWN,
        ),
    }


def _scorers(coverage: Mapping[str, Coverage]) -> Any:
    return table(
        {
            "scorer": name,
            "steps scored": own.scored,
            "steps left": own.left.total(),
            "why": _commonest(own.left),
        }
        for name, own in coverage.items()
    )


def _commonest(reasons: Counter[str]) -> str:
    shown = reasons.most_common(3)
    others = reasons.total() - sum(count for _, count in shown)
    parts = [f"{count:,}: {reason}" for reason, count in shown]
    return "; ".join([*parts, f"{others:,}: other reasons"] if others else parts)
