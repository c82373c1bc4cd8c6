"""What each day's scored runs come to, for the report and the partitions of `step_scores`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.sums import count_in
from rl_reward_pipeline.core.trajectory import StepScore
from rl_reward_pipeline.diagnosis.ranking import RankedKind, kind_of, rank_sums
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.model.run_sums import RunSums
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.sums import ShapingSums
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.run_headers import HEADERS, header_of
from rl_reward_pipeline.store.schema import (
    model_diagnoses,
    scored_runs,
    scorer_scores,
    shaped_outcomes,
    step_rows,
    tasks,
    trajectories,
)
from rl_reward_pipeline.store.scores import stored_lineages, stored_scores
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.sums import Measure, on_days, overall, streamed

SCORER_FAILED = "the scorer failed on this task, and is asked again at the next reading"
_BATCH_RUNS = 1000

_decode_shaping = msgspec.json.Decoder(Shaping).decode
_runs, _scored = trajectories.c, scored_runs.c
_SCORED = trajectories.join(scored_runs, _scored.trajectory_id == _runs.id)


@dataclass(slots=True)
class Coverage:
    """Of one scorer: the steps that it gave a value, and by reason those that it did not."""

    scored: int = 0
    left: dict[str, int] = field(default_factory=dict)


def cited_diagnoses(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, Diagnosis]:
    query = sa.select(_scored.trajectory_id, as_overridden("diagnosis"))
    rows = select_in(connection, query, _scored.trajectory_id, run_ids)
    return {run_id: decode_diagnosis(text) for run_id, text in rows}


def ranked_kinds(connection: sa.Connection, sums: RunSums) -> list[RankedKind]:
    cited = {run_id for kind in sums.kinds.values() for run_id in kind.cited()}
    return rank_sums(sums.kinds, cited_diagnoses(connection, cited))


def count_undiagnosed(store: Store) -> int:
    """The failed runs that wait to be scored, or were scored before diagnoses were stored."""
    changed = sa.select(tasks.c.task_id).where(tasks.c.scored_with.is_(None))
    is_scored = sa.exists().where(_scored.trajectory_id == _runs.id)
    waiting = _runs.task_id.in_(changed), _runs.label == "failure", ~is_scored
    with store.read() as connection:
        unscored = connection.execute(sa.select(sa.func.count()).where(*waiting)).scalar_one()
        return unscored + overall(connection, SCORED_RUNS).counts.undiagnosed


def day_versions(store: Store, days: Days, first_day: date) -> dict[date, str]:
    """A hash that changes with a day's runs, their scores and a model's diagnoses of them.

    Days before `first_day` are counted with it.
    """
    partition = sa.case((_runs.day < first_day, first_day), else_=_runs.day).label("partition")
    made_by = _scored.lineage_key, sa.func.coalesce(model_diagnoses.c.asker, "")
    sums = sa.func.count(), sa.func.sum(_runs.sequence)
    rewards = sa.func.coalesce(sa.func.sum(_scored.mean_reward), 0.0)
    query = (
        sa.select(partition, *made_by, *sums, rewards)
        .select_from(_SCORED)
        .outerjoin(model_diagnoses, model_diagnoses.c.trajectory_id == _scored.trajectory_id)
        .where(_runs.day.between(days.first, days.last))
        .group_by("partition", _scored.lineage_key, model_diagnoses.c.asker)
    )
    parts = defaultdict(list)
    with store.read() as connection:
        for day, lineage, asker, runs, order, reward in sorted(connection.execute(query)):
            parts[day].append((lineage, asker, runs, int(order), round(reward, 6)))
    return {day: digest(own) for day, own in parts.items()}


def shaping_measure(settings: ShapingSettings) -> Measure[ShapingSums]:
    add_up = partial(_add_up_shaping, settings=settings)
    return Measure("shaping", ShapingSums, add_up, settings.fingerprint())


def _add_up_shaping(
    connection: sa.Connection, days: Mapping[date, ShapingSums], settings: ShapingSettings
) -> None:
    alike = _runs.day, _runs.agent, shaped_outcomes.c.shaping
    query = (
        sa.select(*alike, sa.func.count())
        .join_from(trajectories, shaped_outcomes, shaped_outcomes.c.trajectory_id == _runs.id)
        .where(on_days(days), shaped_outcomes.c.raw.is_not(None))
        .group_by(*alike)
    )
    for day, agent, shaping, runs in streamed(connection, query):
        days[day].add(agent, _decode_shaping(shaping), settings, runs)


def _add_up_runs(connection: sa.Connection, days: Mapping[date, RunSums]) -> None:
    """Whole tasks are read: a task counts for a kind on the day of its first such failure."""
    others = trajectories.alias()
    touched = sa.select(others.c.task_id).where(on_days(days, others))
    query = HEADERS.where(_runs.task_id.in_(touched)).order_by(_runs.task_id, _runs.sequence)
    task_id, kinds, flagged = None, set[str | None](), {}
    for run in map(header_of, streamed(connection, query)):
        if run.task_id != task_id:
            task_id, kinds = run.task_id, set()
        kind = kind_of(run.diagnosis) if run.diagnosis else None
        if own := days.get(run.day):
            own.add(run, at_new_task=kind not in kinds)
            if run.flags:
                flagged[run.id] = own
        kinds.add(kind)
        if len(flagged) >= _BATCH_RUNS:
            _add_flagged_steps(connection, flagged)
            flagged = {}
    _add_flagged_steps(connection, flagged)


def _add_flagged_steps(connection: sa.Connection, sums_by_run: Mapping[str, RunSums]) -> None:
    steps = step_rows.c
    query = sa.select(*steps["trajectory_id", "agent", "flags"]).where(steps.flags.is_not(None))
    for run_id, agent, flags in select_in(connection, query, steps.trajectory_id, sums_by_run):
        for flag in msgspec.json.decode(flags):
            count_in(sums_by_run[run_id].flagged_steps, (agent or UNNAMED_AGENT, flag))


def _add_up_coverage(connection: sa.Connection, days: Mapping[date, dict[str, Coverage]]) -> None:
    """Only scores that are known to have a gap are decoded."""
    query = sa.select(*_runs["day", "task_id", "id", "step_count"], _scored.lineage_key)
    rows = streamed(
        connection, query.select_from(_SCORED).where(on_days(days)).order_by(_runs.task_id)
    )
    lineages = stored_lineages(connection)
    gaps = sa.select(*scorer_scores.c["task_id", "scorer", "gaps"])
    while batch := list(islice(rows, _BATCH_RUNS)):
        stored = list(select_in(connection, gaps, scorer_scores.c.task_id, (r[1] for r in batch)))
        whole = {(task_id, name) for task_id, name, gap in stored if gap is False}
        scores = stored_scores(connection, (task for task, _, gap in stored if gap is not False))
        for day, task_id, run_id, steps, lineage in batch:
            for name in lineages[lineage].scorers:
                coverage = days[day].get(name) or days[day].setdefault(name, Coverage())
                if (task_id, name) in whole:
                    coverage.scored += steps
                else:
                    _cover(coverage, steps, scores.get(name, {}).get(run_id))


def _cover(coverage: Coverage, steps: int, scores: Sequence[StepScore] | None) -> None:
    if scores is None:
        left = [SCORER_FAILED] * steps
    else:
        left = [one.reason for one in scores if one.value is None]
    coverage.scored += steps - len(left)
    for reason in left:
        count_in(coverage.left, reason)


SCORED_RUNS = Measure("scored runs", RunSums, _add_up_runs)
COVERAGE = Measure("coverage", dict[str, Coverage], _add_up_coverage)
