"""Reading back the diagnoses that were stored with the scores."""

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import scored_runs, trajectories

decode_diagnosis = msgspec.json.Decoder(Diagnosis).decode


def load_diagnoses(store: Store) -> list[Diagnosis]:
    """One for each failed run that has been scored, by task and id. No run's text is read."""
    query = sa.select(scored_runs.c.diagnosis).where(scored_runs.c.diagnosis.is_not(None))
    with store.read() as connection:
        found = [decode_diagnosis(text) for text in connection.scalars(query)]
    return sorted(found, key=lambda diagnosis: (diagnosis.task_id, diagnosis.trajectory_id))


def count_undiagnosed(store: Store) -> int:
    """The failed runs that wait to be scored, or were scored before diagnoses were stored."""
    label = sa.func.coalesce(scored_runs.c.label, trajectories.c.label)
    query = (
        sa.select(sa.func.count())
        .outerjoin_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
        .where(label == "failure", scored_runs.c.diagnosis.is_(None))
    )
    with store.read() as connection:
        return connection.scalar(query) or 0
