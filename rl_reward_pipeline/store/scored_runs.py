"""Reading scored runs back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.sampling import batches
from rl_reward_pipeline.core.trajectory import ScoredRun, StepRow, Trajectory
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.diagnoses import decode_diagnosis
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.model_diagnoses import with_model_diagnoses
from rl_reward_pipeline.store.schema import (
    bodies,
    lineages,
    scored_runs,
    step_rows,
    tasks,
    trajectories,
)
from rl_reward_pipeline.store.staleness import list_tasks
from rl_reward_pipeline.store.step_labels import verdicts_by_run

_decode_values = msgspec.json.Decoder(dict[str, float | None]).decode
_decode_flags = msgspec.json.Decoder(list[str]).decode
_RUNS = (
    sa.select(
        bodies.c.body,
        *scored_runs.c[
            "label",
            "label_reason",
            "final_outcome",
            "advantage_reason",
            "blame_reason",
            "diagnosis",
        ],
    )
    .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
    .join(bodies, bodies.c.trajectory_id == trajectories.c.id)
)


def load_scored_runs(store: Store, run_ids: Iterable[str]) -> list[ScoredRun]:
    """Those of the runs that have scores, by task and id."""
    with store.read() as connection:
        return _load(connection, trajectories.c.id, run_ids)


def load_scored_tasks(store: Store, task_ids: Iterable[str]) -> list[list[ScoredRun]]:
    with store.read() as connection:
        runs = _load(connection, trajectories.c.task_id, task_ids)
    return [list(task) for _, task in groupby(runs, key=lambda run: run.trajectory.task_id)]


def iter_scored_tasks(store: Store) -> Iterator[list[ScoredRun]]:
    """Every scored task in order of id, a few thousand steps in memory at a time."""
    for task_ids in batches(list_tasks(store)):
        yield from load_scored_tasks(store, task_ids)


def lineages_in_use(store: Store) -> list[Lineage]:
    """More than one means that a rescoring is under way, or was interrupted."""
    in_use = sa.select(tasks.c.scored_with).distinct()
    with store.read() as connection:
        found = connection.scalars(sa.select(lineages.c.lineage).where(lineages.c.key.in_(in_use)))
        return [msgspec.json.decode(text, type=Lineage) for text in found]


def _load(
    connection: sa.Connection, column: sa.Column[str], keys: Iterable[str]
) -> list[ScoredRun]:
    found = [
        (decode_trajectory(row.body), row) for row in select_in(connection, _RUNS, column, keys)
    ]
    steps = defaultdict(list)
    in_order = sa.select(step_rows).order_by(step_rows.c.trajectory_id, step_rows.c.step_index)
    for step in select_in(
        connection, in_order, step_rows.c.trajectory_id, (r.id for r, _ in found)
    ):
        steps[step[0]].append(step)
    runs, verdicts = [], verdicts_by_run(connection, (run.id for run, _ in found))
    for run, row in sorted(found, key=lambda pair: (pair[0].task_id, pair[0].id)):
        final = row.final_outcome
        shaped = replace(run, label=row.label, label_reason=row.label_reason, shaped_outcome=final)
        rows = tuple(_step_row(shaped, step) for step in steps[run.id])
        diagnosis = decode_diagnosis(row.diagnosis) if row.diagnosis else None
        reasons = row.advantage_reason, row.blame_reason
        runs.append(ScoredRun(shaped, rows, *reasons, diagnosis, verdicts.get(run.id, {})))
    return with_model_diagnoses(connection, runs)


def _step_row(run: Trajectory, stored: Any) -> StepRow:
    _, index, agent, kind, target, status, *rewards, scores, blame_reason, flags = stored
    reward, reason, credit, blame, advantage, novelty, retry = rewards
    place = run.id, run.task_id, index, agent, kind, target, status
    earned = reward, reason, credit, blame, advantage, novelty, retry
    return StepRow(
        *place,
        run.outcome,
        run.final_outcome,
        *earned,
        _decode_values(scores),
        blame_reason,
        _decode_flags(flags or "[]"),
    )
