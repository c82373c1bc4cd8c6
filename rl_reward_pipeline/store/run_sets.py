"""The stored runs of an agent, a source or some days, without their text."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import SUCCEEDED
from rl_reward_pipeline.evaluation.change import RunSummary
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.schema import scored_runs, source_files, trajectories
from rl_reward_pipeline.store.staleness import Days


@dataclass(frozen=True, slots=True)
class RunSet:
    agent: str | None = None
    source: str | None = None  # a configured source, a queue, a file, or a folder above it
    days: Days = field(default_factory=Days)


def summaries_of(store: Store, chosen: RunSet) -> list[RunSummary]:
    """Of the runs that have been scored."""
    runs = trajectories.c
    query = (
        sa.select(
            *runs["id", "task_id", "agent_at_fault", "step_count"],
            *scored_runs.c["label", "flags"],
            as_overridden("diagnosis"),
        )
        .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == runs.id)
        .where(runs.day.between(chosen.days.first, chosen.days.last))
    )
    if chosen.agent is not None:
        query = query.where(runs.agent == chosen.agent)
    if chosen.source is not None:
        source = chosen.source.rstrip("/")
        files = sa.select(source_files.c.name).where(source_files.c.source == source)
        under = runs.source.startswith(f"{source}/", autoescape=True)
        query = query.where((runs.source == source) | under | runs.source.in_(files))
    with store.read() as connection:
        rows: list[Any] = list(connection.execute(query))
        return [
            RunSummary(
                run_id,
                task_id,
                SUCCEEDED.get(label) if at_fault or label == "success" else None,
                steps,
                decode_diagnosis(diagnosis).kind if diagnosis else None,
                msgspec.json.decode(flags) if flags else [],
            )
            for run_id, task_id, at_fault, steps, label, flags, diagnosis in rows
        ]
