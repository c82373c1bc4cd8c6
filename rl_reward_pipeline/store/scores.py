"""Writing scores, with the lineage that they were made under."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.trajectory import ScoredRun, ScoredTask, StepRow
from rl_reward_pipeline.model.agent_credit import teamwork
from rl_reward_pipeline.scorers.base import Scores
from rl_reward_pipeline.store.database import Store, chunks, delete_in, insert_all, select_in
from rl_reward_pipeline.store.documents import count_change, to_json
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
) -> dict[str, Scores]:
    """By scorer, the stored scores whose inputs, settings and model are still the current ones."""
    found: dict[str, Scores] = {name: {} for name in lineage.scorers}
    for row in select_in(connection, sa.select(scorer_scores), scorer_scores.c.task_id, inputs):
        if row.scorer in found and row.key == _key(inputs[row.task_id], lineage, row.scorer):
            found[row.scorer].update(_decode_scores(row.scores))
    return found


def stored_scores(connection: sa.Connection, task_ids: Iterable[str]) -> dict[str, Scores]:
    """By scorer, its latest scores of these tasks, whatever they were made under."""
    found: dict[str, Scores] = {}
    for row in select_in(connection, sa.select(scorer_scores), scorer_scores.c.task_id, task_ids):
        found.setdefault(row.scorer, {}).update(_decode_scores(row.scores))
    return found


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


def save_scores(
    store: Store,
    scored: Sequence[ScoredTask],
    inputs: Mapping[str, str],
    lineage: Lineage,
    base: Lineage,
) -> int:
    """Store the tasks that have not changed since `inputs` was read. Returns how many runs.

    `base` is what staleness goes by. It differs from `lineage` where scorers were added.
    """
    key, scored_with = lineage.key, base.key
    prepared = {task.task_id: _rows(task, inputs[task.task_id], lineage, key) for task in scored}
    unfinished = {task.task_id for task in scored if task.unfinished_scorers}
    with store.write(beside_others=True) as connection:
        locking = sa.select(*tasks.c["task_id", "inputs_key"]).order_by(tasks.c.task_id)
        now = select_in(connection, locking.with_for_update(), tasks.c.task_id, prepared)
        unchanged = [task_id for task_id, inputs_key in now if inputs[task_id] == inputs_key]
        rows = {
            table: [row for task_id in unchanged for row in prepared[task_id][table]]
            for table in (scored_runs, step_rows, scorer_scores)
        }
        run_ids = [row["trajectory_id"] for row in rows[scored_runs]]
        for table in (scored_runs, step_rows):
            delete_in(connection, table.c.trajectory_id, run_ids)
            insert_all(connection, table, rows[table])
        store.upsert(connection, scorer_scores, rows[scorer_scores])
        for chunk in chunks(unchanged):
            incomplete = tasks.c.task_id.in_(unfinished.intersection(chunk))
            update = tasks.update().where(tasks.c.task_id.in_(chunk))
            connection.execute(update.values(scored_with=scored_with, incomplete=incomplete))
        for own_key, one in sorted({key: lineage, scored_with: base}.items()):
            store.upsert(connection, lineages, [{"key": own_key, "lineage": to_json(one)}])
        count_change(connection)
    return len(run_ids)


def _key(inputs_key: str, lineage: Lineage, scorer: str) -> str:
    return digest(inputs_key, lineage.scorers[scorer].settings_key, lineage.scorers[scorer].model)


def _rows(
    task: ScoredTask, inputs_key: str, lineage: Lineage, lineage_key: str
) -> dict[sa.Table, list[dict[str, Any]]]:
    unfinished = task.unfinished_scorers
    return {
        scored_runs: [_run_row(run, lineage_key) for run in task.runs],
        step_rows: [_step_row(row) for run in task.runs for row in run.rows],
        scorer_scores: [
            {
                "task_id": task.task_id,
                "scorer": name,
                "key": _key(inputs_key, lineage, name),
                "scores": to_json(scores),
            }
            for name, scores in task.fresh.items()
            if name not in unfinished
        ],
    }


def _run_row(scored: ScoredRun, lineage_key: str) -> dict[str, Any]:
    run, breaking = scored.trajectory, scored.breaking_step
    rewards = [row.reward for row in scored.rows if row.reward is not None]
    novelties = [row.novelty for row in scored.rows if row.novelty is not None]
    return {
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
        "diagnosis": to_json(scored.diagnosis) if scored.diagnosis else None,
    }


def _step_row(row: StepRow) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in _STEP_COLUMNS}
    values["scores"] = to_json(row.scores)
    values["flags"] = to_json(row.flags) if row.flags else None
    return values


_STEP_COLUMNS = tuple(step_rows.c.keys())
