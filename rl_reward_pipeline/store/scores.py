"""Writing scores, with the lineage that they were made under."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.trajectory import ScoredRun, ScoredTask, StepRow, group_tasks
from rl_reward_pipeline.model.agent_credit import teamwork
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.scorers.base import Scores
from rl_reward_pipeline.store.database import (
    Store,
    chunks,
    delete_in,
    insert_tuples,
    select_in,
)
from rl_reward_pipeline.store.days import days_of, note_changed
from rl_reward_pipeline.store.diagnoses import encode_diagnosis
from rl_reward_pipeline.store.documents import to_json
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.packing import packed, unpacked
from rl_reward_pipeline.store.schema import (
    lineages,
    scored_runs,
    scorer_scores,
    step_rows,
    tasks,
    trajectories,
)

_decode_scores = msgspec.json.Decoder(Scores).decode


def inputs_keys(connection: sa.Connection, task_ids: Iterable[str]) -> dict[str, str]:
    query = sa.select(*tasks.c["task_id", "inputs_key"])
    return dict(select_in(connection, query, tasks.c.task_id, task_ids))


def reusable_scores(
    connection: sa.Connection, inputs: Mapping[str, str], lineage: Lineage
) -> list[tuple[str, bytes]]:
    """The stored scores whose inputs, settings and model are still the current ones."""
    return [
        (row.scorer, row.scores)
        for row in select_in(connection, sa.select(scorer_scores), scorer_scores.c.task_id, inputs)
        if row.scorer in lineage.scorers
        and row.key == _key(inputs[row.task_id], lineage, row.scorer)
    ]


def by_scorer(stored: Iterable[tuple[str, bytes]]) -> dict[str, Scores]:
    found: dict[str, Scores] = {}
    for scorer, scores in stored:
        found.setdefault(scorer, {}).update(_decode_scores(unpacked(scores)))
    return found


def stored_scores(connection: sa.Connection, task_ids: Iterable[str]) -> dict[str, Scores]:
    """By scorer, its latest scores of these tasks, whatever they were made under."""
    query = sa.select(*scorer_scores.c["scorer", "scores"])
    return by_scorer(select_in(connection, query, scorer_scores.c.task_id, task_ids))


def stored_lineages(connection: sa.Connection) -> dict[str, Lineage]:
    rows = connection.execute(sa.select(lineages))
    return {key: msgspec.json.decode(text, type=Lineage) for key, text in rows}


def added_scorers(store: Store, task_ids: Iterable[str], base: Lineage) -> dict[str, set[str]]:
    """By task that is not stale under `base`: the scorers that its rows hold beyond those."""
    query = (
        sa.select(tasks.c.task_id, scored_runs.c.lineage_key)
        .join_from(tasks, trajectories, trajectories.c.task_id == tasks.c.task_id)
        .join(scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
        .where(tasks.c.scored_with == base.key, scored_runs.c.lineage_key != base.key)
    )
    with store.read() as connection:
        known = stored_lineages(connection)
        return {
            task_id: known[key].scorers.keys() - base.scorers.keys()
            for task_id, key in select_in(connection, query, tasks.c.task_id, task_ids)
        }


class TaskRows(NamedTuple):
    """A scored task made ready for the store. Tuples are in the order of their table's columns."""

    task_id: str
    inputs_key: str  # as it was when the task was read
    incomplete: bool
    runs: list[tuple[Any, ...]]
    steps: list[tuple[Any, ...]]
    scores: list[dict[str, Any]]


def scored_rows(
    engine: RewardEngine,
    bodies: Iterable[bytes],
    known: Iterable[tuple[str, bytes]],
    inputs: Mapping[str, str],
) -> list[TaskRows]:
    """From what was read of whole tasks to what is to be written, with no connection."""
    scored = engine.score_tasks(group_tasks(map(decode_trajectory, bodies)), by_scorer(known))
    lineage = engine.lineage()
    lineage_key = lineage.key
    return [_task_rows(task, inputs[task.task_id], lineage, lineage_key) for task in scored]


def save_scores(store: Store, prepared: Sequence[TaskRows], lineage: Lineage, base: Lineage) -> int:
    """Store the tasks that have not changed since they were read. Returns how many runs.

    `base` is what staleness goes by. It differs from `lineage` where scorers were added.
    """
    with store.write(beside_others=True) as connection:
        locking = sa.select(*tasks.c["task_id", "inputs_key"]).order_by(tasks.c.task_id)
        asked = (task.task_id for task in prepared)
        now = dict(select_in(connection, locking.with_for_update(), tasks.c.task_id, asked))
        unchanged = {one.task_id: one for one in prepared if now.get(one.task_id) == one.inputs_key}
        runs = [row for task in unchanged.values() for row in task.runs]
        _delete_scores(connection, [row[0] for row in runs])
        insert_tuples(connection, scored_runs, runs)
        insert_tuples(connection, step_rows, [r for t in unchanged.values() for r in t.steps])
        store.upsert(connection, scorer_scores, [r for t in unchanged.values() for r in t.scores])
        for chunk in chunks(unchanged):
            incomplete = tasks.c.task_id.in_([one for one in chunk if unchanged[one].incomplete])
            update = tasks.update().where(tasks.c.task_id.in_(chunk))
            connection.execute(update.values(scored_with=base.key, incomplete=incomplete))
        for key, one in sorted({lineage.key: lineage, base.key: base}.items()):
            store.upsert(connection, lineages, [{"key": key, "lineage": to_json(one)}])
        note_changed(store, connection, days_of(connection, trajectories.c.task_id, unchanged))
    return len(runs)


def _delete_scores(connection: sa.Connection, run_ids: Sequence[str]) -> None:
    column = scored_runs.c.trajectory_id
    scored = [run_id for (run_id,) in select_in(connection, sa.select(column), column, run_ids)]
    for table in (scored_runs, step_rows):
        delete_in(connection, table.c.trajectory_id, scored)


def _key(inputs_key: str, lineage: Lineage, scorer: str) -> str:
    return digest(inputs_key, lineage.scorers[scorer].settings_key, lineage.scorers[scorer].model)


def _task_rows(task: ScoredTask, inputs_key: str, lineage: Lineage, lineage_key: str) -> TaskRows:
    unfinished = task.unfinished_scorers
    return TaskRows(
        task.task_id,
        inputs_key,
        bool(unfinished),
        [_run_row(run, lineage_key) for run in task.runs],
        [_step_row(row) for run in task.runs for row in run.rows],
        [
            {
                "task_id": task.task_id,
                "scorer": name,
                "key": _key(inputs_key, lineage, name),
                "scores": packed(msgspec.json.encode(scores)),
                "gaps": any(one.value is None for steps in scores.values() for one in steps),
            }
            for name, scores in task.fresh.items()
            if name not in unfinished
        ],
    )


def _run_row(scored: ScoredRun, lineage_key: str) -> tuple[Any, ...]:
    run, breaking, diagnosis = scored.trajectory, scored.breaking_step, scored.diagnosis
    rewards = [row.reward for row in scored.rows if row.reward is not None]
    novelties = [row.novelty for row in scored.rows if row.novelty is not None]
    row = {
        "trajectory_id": run.id,
        "lineage_key": lineage_key,
        "label": run.label,
        "label_reason": run.label_reason,
        "final_outcome": run.final_outcome,
        "rewarded_steps": len(rewards),
        "mean_reward": scored.mean_reward,
        "min_reward": min(rewards, default=None),
        "novelty": fmean(novelties) if novelties else None,
        "breaking_step": breaking.step_index if breaking else None,
        "blame": breaking.blame if breaking else None,
        "blame_reason": scored.blame_reason,
        "advantage_reason": scored.advantage_reason,
        "parts": to_json(teamwork(scored).parts),
        "flags": to_json(flags) if (flags := scored.flags) else None,
        "diagnosis": encode_diagnosis(diagnosis) if diagnosis else None,
        "kind": diagnosis.kind if diagnosis else None,
    }
    return tuple(map(row.__getitem__, _RUN_COLUMNS))


def _step_row(row: StepRow) -> tuple[Any, ...]:
    flags = to_json(row.flags) if row.flags else None
    return (*_plain_step_columns(row), to_json(row.scores), row.blame_reason, flags)


_RUN_COLUMNS = scored_runs.c.keys()
_plain_step_columns = attrgetter(*step_rows.c.keys()[:-3])
