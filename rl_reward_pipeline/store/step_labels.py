"""The labels on stored steps, each with its origin."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import LabelName, Labels, StepLabel
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.store.database import Store, chunks, insert_all, select_in
from rl_reward_pipeline.store.schema import step_labels, trajectories

_OWN = step_labels.c
_LABELS = sa.select(*_OWN["trajectory_id", "step_index", "label", "origin", "given_by"])


def load_labels(
    store: Store, run_ids: Iterable[str] | None = None, *, outdated: bool = False
) -> list[StepLabel]:
    """Overruled ones too. With `outdated`, only those whose step has changed since."""
    with store.read() as connection:
        return _load(connection, run_ids, outdated)


def labels_key(store: Store) -> str:
    """It changes with any label. `change_count` does not, since no score does."""
    return digest(load_labels(store))


def verdicts_by_run(
    connection: sa.Connection, run_ids: Iterable[str]
) -> dict[str, dict[int, bool]]:
    found: dict[str, dict[int, bool]] = defaultdict(dict)
    for (run_id, step), good in Labels.of(_load(connection, run_ids)).verdicts.items():
        found[run_id][step] = good
    return found


def save_own_label(
    connection: sa.Connection, run: Trajectory, step_index: int, label: LabelName | None
) -> None:
    """A person's label, in place of their earlier one. None only removes that."""
    step = _OWN.trajectory_id == run.id, _OWN.step_index == step_index
    connection.execute(step_labels.delete().where(*step, _OWN.origin == "person"))
    if label:
        row = _row(StepLabel(run.id, step_index, label), _step_key(run, step_index))
        connection.execute(step_labels.insert(), row)


def save_file_labels(store: Store, name: str, labels: Sequence[StepLabel]) -> None:
    """In place of all that came from a file of this name. Their `by` must be `name`."""
    own = _OWN.origin == "file", _OWN.given_by == name
    with store.read() as connection:
        if {StepLabel(*row) for row in connection.execute(_LABELS.where(*own))} == set(labels):
            return
    with store.write() as connection:
        ids = (one.trajectory_id for one in labels)
        # A run may have been forgotten since the labels were matched.
        stored = select_in(connection, sa.select(trajectories.c.id), trajectories.c.id, ids)
        known = {row.id for row in stored}
        connection.execute(step_labels.delete().where(*own))
        rows = [_row(one) for one in set(labels) if one.trajectory_id in known]
        insert_all(connection, step_labels, rows)


def save_model_causes(connection: sa.Connection, diagnoses: Sequence[Diagnosis]) -> None:
    """A run has one model's cause at a time, as it has one model's diagnosis."""
    _drop_model_causes(connection, (one.trajectory_id for one in diagnoses))
    causes = {
        one.trajectory_id: StepLabel(one.trajectory_id, one.step, "cause", "model", one.by)
        for one in diagnoses
        if one.step is not None
    }
    insert_all(connection, step_labels, [_row(label) for label in causes.values()])


def review_labels(connection: sa.Connection, changed: Sequence[Trajectory]) -> None:
    """A model's label goes with its diagnosis. A person's stands while its step is the same."""
    runs = {run.id: run for run in changed}
    _drop_model_causes(connection, runs)
    own = sa.select(*_OWN["trajectory_id", "step_index", "step_key"]).where(_OWN.origin == "person")
    for run_id, index, key in list(select_in(connection, own, _OWN.trajectory_id, runs)):
        step = _OWN.trajectory_id == run_id, _OWN.step_index == index, _OWN.origin == "person"
        outdated = key != _step_key(runs[run_id], index)
        connection.execute(step_labels.update().where(*step).values(outdated=outdated))


def _load(
    connection: sa.Connection, run_ids: Iterable[str] | None, outdated: bool = False
) -> list[StepLabel]:
    query = _LABELS.where(_OWN.outdated == outdated)
    if run_ids is None:
        return sorted(StepLabel(*row) for row in connection.execute(query))
    rows = select_in(connection, query, _OWN.trajectory_id, run_ids)
    return sorted(StepLabel(*row) for row in rows)


def _drop_model_causes(connection: sa.Connection, run_ids: Iterable[str]) -> None:
    for chunk in chunks(run_ids):
        own = _OWN.origin == "model", _OWN.trajectory_id.in_(chunk)
        connection.execute(step_labels.delete().where(*own))


def _step_key(run: Trajectory, index: int) -> str | None:
    return digest(run.steps[index].action) if index < len(run.steps) else None


def _row(label: StepLabel, step_key: str | None = None) -> dict[str, Any]:
    return {
        "trajectory_id": label.trajectory_id,
        "step_index": label.step_index,
        "label": label.label,
        "origin": label.origin,
        "given_by": label.by,
        "step_key": step_key,
        "outdated": False,
    }
