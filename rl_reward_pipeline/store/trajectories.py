"""Writing runs, and reading them back as whole tasks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.sampling import TaskHeader
from rl_reward_pipeline.core.trajectory import Task, Trajectory, group_tasks
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.database import Store, delete_in, insert_all, select_in
from rl_reward_pipeline.store.days import days_of_units, note_changed, unit_of
from rl_reward_pipeline.store.encoded_runs import EncodedRun, decode_trajectory
from rl_reward_pipeline.store.forgotten import barred_ids
from rl_reward_pipeline.store.log_tasks import queue_tasks, set_apart
from rl_reward_pipeline.store.samples import training_tasks
from rl_reward_pipeline.store.schema import bodies, tasks, trajectories
from rl_reward_pipeline.store.step_labels import review_labels


def save_runs(
    store: Store, connection: sa.Connection, batch: Sequence[EncodedRun], now: datetime
) -> tuple[int, int]:
    """Store what is new or changed, and make its tasks stale. Returns those two counts."""
    barred = barred_ids(connection, batch)
    latest = {entry.id: entry for entry in batch if entry.id not in barred}
    for run in set_apart(connection, latest.values()):
        latest[run.id] = run
    columns = trajectories.c["id", "task_id", "content_hash", "day", "day_basis"]
    stored = {
        row.id: row for row in select_in(connection, sa.select(*columns), trajectories.c.id, latest)
    }
    changed = [
        entry
        for run_id, entry in latest.items()
        if run_id not in stored or stored[run_id].content_hash != entry.content_hash
    ]
    if not changed:
        return 0, 0
    replaced = [stored[entry.id] for entry in changed if entry.id in stored]
    left = _delete_rows(connection, [row.id for row in replaced])
    review_labels(connection, [latest[row.id].decoded() for row in replaced])
    days = {row.id: (row.day, row.day_basis) for row in replaced}
    last = connection.scalar(sa.select(sa.func.max(trajectories.c.sequence))) or 0
    rows = [
        _row(entry, sequence, days.get(entry.id) or _day(entry, now), now)
        for sequence, entry in enumerate(changed, start=last + 1)
    ]
    insert_all(connection, trajectories, rows)
    insert_all(connection, bodies, [{"trajectory_id": e.id, "body": e.body} for e in changed])
    touched = {entry.task_id for entry in changed} | {row.task_id for row in replaced}
    _refresh_tasks(store, connection, touched, left)
    return len(changed) - len(replaced), len(replaced)


def part_logs_from_queue(store: Store) -> None:
    """Renames each log's task whose id has turned out to be a queue row's too."""
    rows = sa.select(trajectories.c.task_id).where(trajectories.c.scripted)
    query = (
        sa.select(trajectories.c.source, bodies.c.body)
        .join_from(trajectories, bodies, bodies.c.trajectory_id == trajectories.c.id)
        .where(~trajectories.c.scripted, trajectories.c.task_id.in_(rows))
    )
    with store.write() as connection:
        mixed = connection.execute(query).all()
        batch = [EncodedRun.of(decode_trajectory(row.body), row.source) for row in mixed]
        save_runs(store, connection, batch, datetime.now(UTC))


def delete_runs(store: Store, connection: sa.Connection, run_ids: Collection[str]) -> None:
    """Remove runs with their scores. The other attempts at their tasks become stale."""
    query = sa.select(trajectories.c.task_id)
    if found := list(select_in(connection, query, trajectories.c.id, run_ids)):
        left = _delete_rows(connection, run_ids)
        delete_in(connection, schema.step_labels.c.trajectory_id, run_ids)
        _refresh_tasks(store, connection, {row.task_id for row in found}, left)


def load_tasks(connection: sa.Connection, task_ids: Iterable[str]) -> list[Task]:
    """The tasks as they were ingested, before shaping."""
    return group_tasks(map(decode_trajectory, load_bodies(connection, task_ids)))


def load_bodies(connection: sa.Connection, task_ids: Iterable[str]) -> list[bytes]:
    query = sa.select(bodies.c.body).join_from(
        trajectories, bodies, bodies.c.trajectory_id == trajectories.c.id
    )
    return [body for (body,) in select_in(connection, query, trajectories.c.task_id, task_ids)]


def sample_runs(store: Store, max_steps: int) -> list[Trajectory]:
    """The runs that training would draw from the whole store."""
    with store.read() as connection:
        chosen = training_tasks(connection, max_steps)
        return [run for task in load_tasks(connection, chosen) for run in task]


def find_task(store: Store, wanted: str) -> str | None:
    """The queue row with this id, else the task of the run with it, else the task with it."""
    with store.read() as connection:
        if queue_tasks(connection, [wanted]):
            return wanted
        for column in (trajectories.c.id, trajectories.c.task_id):
            query = sa.select(trajectories.c.task_id).where(column == wanted).limit(1)
            if (task_id := connection.scalar(query)) is not None:
                return str(task_id)
    return None


def _day(run: EncodedRun, now: datetime) -> tuple[date, str]:
    today = now.astimezone(UTC).date()
    if run.finished_at is None:
        return today, "undated"
    day = run.finished_at.astimezone(UTC).date()
    return (today, "future") if day > today else (day, "finished")


def _row(run: EncodedRun, sequence: int, day: tuple[date, str], now: datetime) -> dict[str, Any]:
    return {
        "id": run.id,
        "task_id": run.task_id,
        "family_id": run.family_id,
        "source": run.source,
        "format": run.format,
        "content_hash": run.content_hash,
        "sequence": sequence,
        "day": day[0],
        "day_basis": day[1],
        "changed_at": now.timestamp(),
        "agent": run.agent,
        "outcome": run.outcome,
        "label": run.label,
        "agent_at_fault": run.agent_at_fault,
        "step_count": run.step_count,
        "scripted": run.scripted,
    }


def _delete_rows(connection: sa.Connection, run_ids: Collection[str]) -> set[date]:
    """Their units' credits go too. Returns the days whose sums that changes."""
    found = select_in(connection, sa.select(unit_of(trajectories)), trajectories.c.id, run_ids)
    units = {unit for (unit,) in found}
    left = days_of_units(connection, units)
    delete_in(connection, schema.agent_credits.c.unit, units)
    delete_in(connection, trajectories.c.id, run_ids)
    scores = (schema.scored_runs, schema.step_rows, schema.model_diagnoses)
    for table in (bodies, schema.shaped_outcomes, *scores):
        delete_in(connection, table.c.trajectory_id, run_ids)
    return left


def _refresh_tasks(
    store: Store, connection: sa.Connection, task_ids: set[str], left: set[date]
) -> None:
    """`left` are the days of the runs that were taken from these tasks."""
    attempts = defaultdict(list)
    query = sa.select(*trajectories.c["task_id", "family_id", "content_hash", "step_count", "day"])
    for row in select_in(connection, query, trajectories.c.task_id, task_ids):
        attempts[row.task_id].append(row)
    rows = []
    for task_id, own in attempts.items():
        header = TaskHeader.of_attempts(task_id, [(row.family_id, row.step_count) for row in own])
        rows.append(
            {
                "task_id": task_id,
                "inputs_key": digest(sorted(row.content_hash for row in own)),
                "lot": header.family_hash,
                "size": header.size,
                "scored_with": None,
                "incomplete": False,
            }
        )
    store.upsert(connection, tasks, rows)
    delete_in(connection, tasks.c.task_id, task_ids - attempts.keys())
    delete_in(connection, schema.scorer_scores.c.task_id, task_ids)
    note_changed(store, connection, left | {row.day for own in attempts.values() for row in own})
