"""A language model's diagnoses. Each stands over the signals' until its run changes or goes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.model.overriding import blame_reason, overridden
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.days import days_of, note_changed
from rl_reward_pipeline.store.diagnoses import decode_diagnosis, encode_diagnosis
from rl_reward_pipeline.store.schema import model_diagnoses, scored_runs, trajectories
from rl_reward_pipeline.store.step_labels import save_model_causes


class RunState(NamedTuple):
    content_hash: str
    asker: str | None  # stands for the model and the prompt; None if no model has answered


def failed_run_states(store: Store) -> dict[str, RunState]:
    query = (
        sa.select(*trajectories.c["id", "content_hash"], model_diagnoses.c.asker)
        .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
        .outerjoin(model_diagnoses, model_diagnoses.c.trajectory_id == trajectories.c.id)
        .where(scored_runs.c.diagnosis.is_not(None))
    )
    with store.read() as connection:
        return {run_id: RunState(*state) for run_id, *state in connection.execute(query)}


def save_model_diagnoses(
    store: Store, diagnoses: Sequence[Diagnosis], states: Mapping[str, RunState], asker: str
) -> None:
    """Leaves out the runs that have changed, or were forgotten, since `states` were read."""
    query = sa.select(*trajectories.c["id", "content_hash"])
    with store.write() as connection:
        ids = (diagnosis.trajectory_id for diagnosis in diagnoses)
        now = dict(select_in(connection, query, trajectories.c.id, ids))
        current = [
            one
            for one in diagnoses
            if (state := states.get(one.trajectory_id))
            and state.content_hash == now.get(one.trajectory_id)
        ]
        store.upsert(connection, model_diagnoses, [_row(one, asker) for one in current])
        save_model_causes(connection, current)
        answered = (one.task_id for one in current)
        note_changed(store, connection, days_of(connection, trajectories.c.task_id, answered))


def with_model_diagnoses(connection: sa.Connection, runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """The runs, each with the stored answer about it as its blame."""
    query = sa.select(*model_diagnoses.c["trajectory_id", "diagnosis"])
    failed = (run.trajectory.id for run in runs if run.diagnosis)
    found = dict(select_in(connection, query, model_diagnoses.c.trajectory_id, failed))
    return [
        overridden(run, decode_diagnosis(text)) if (text := found.get(run.trajectory.id)) else run
        for run in runs
    ]


def _row(diagnosis: Diagnosis, asker: str) -> dict[str, object]:
    return {
        "trajectory_id": diagnosis.trajectory_id,
        "asker": asker,
        "diagnosis": encode_diagnosis(diagnosis),
        "breaking_step": diagnosis.step,
        "blame": diagnosis.confidence,
        "blame_reason": blame_reason(diagnosis),
        "kind": diagnosis.kind,
    }
