"""Reading back the diagnoses that were stored with the scores."""

from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.packing import packed, unpacked
from rl_reward_pipeline.store.schema import model_diagnoses, scored_runs

_decode = msgspec.json.Decoder(Diagnosis).decode


def encode_diagnosis(diagnosis: Diagnosis) -> bytes:
    return packed(msgspec.json.encode(diagnosis))


def decode_diagnosis(stored: bytes) -> Diagnosis:
    return _decode(unpacked(stored))


def as_overridden(name: str) -> sa.ColumnElement[Any]:
    """A column of `scored_runs` about the cause, or a language model's value where there is one."""
    own_run = model_diagnoses.c.trajectory_id == scored_runs.c.trajectory_id
    answered = sa.select(model_diagnoses.c[name]).where(
        own_run, scored_runs.c.diagnosis.is_not(None)
    )
    return sa.func.coalesce(
        answered.correlate(scored_runs).scalar_subquery(), scored_runs.c[name]
    ).label(name)


def load_diagnoses(store: Store) -> list[Diagnosis]:
    """One for each failed run that has been scored, by task and id. No run's text is read."""
    query = sa.select(as_overridden("diagnosis")).where(scored_runs.c.diagnosis.is_not(None))
    with store.read() as connection:
        found = [decode_diagnosis(text) for text in connection.scalars(query)]
    return sorted(found, key=lambda diagnosis: (diagnosis.task_id, diagnosis.trajectory_id))
