"""A project's labels: people's, files' and models', in the store and in the configured file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.errors import (
    DataError,
    RewardPipelineError,
    SourceError,
    StoreError,
    UsageError,
)
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import LABEL_NAMES, LabelName, Labels
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.given_labels import warn_of_unused
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.sources.labels import LabelRow, match_labels, read_label_rows, usable_labels
from rl_reward_pipeline.sources.tables import Spellings
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.forgotten import already_barred
from rl_reward_pipeline.store.labelled_runs import load_run, locate_runs
from rl_reward_pipeline.store.step_labels import load_labels, save_file_labels, save_own_label
from rl_reward_pipeline.store.trajectories import load_tasks

CONFIGURED = "evaluation.labels"  # what the store calls that file, wherever it lies


def set_label(store: Store, run_id: str, step_index: int, label: LabelName | None) -> None:
    """A person's label on a stored step, in place of their earlier one. None removes it."""
    if label is not None and label not in LABEL_NAMES:
        raise UsageError(f"A label is one of {', '.join(LABEL_NAMES)}.")
    with store.write() as connection:
        run = load_run(connection, run_id)
        if run is None:
            raise UsageError(f"No stored run has the id '{shorten(run_id, 80)}'.")
        if label and not 0 <= step_index < len(run.steps):
            steps = counted(len(run.steps), "step")
            raise UsageError(f"That run has {steps}, counted from 0, so no step {step_index}.")
        save_own_label(connection, run, step_index, label)


def import_labels(store: Store, rows: Sequence[LabelRow], name: str) -> Labels:
    """Store a file's rows, in place of an earlier import under `name`. Returns what they gave."""
    rows = [replace(row, origin="file", by=name) for row in rows]
    found = usable_labels(rows, _step_counts(store, rows))
    save_file_labels(store, name, found.labels)
    return Labels.of(*found)


def update_labels(project: Project) -> Labels:
    """Bring the configured file into the store. Returns all the project's labels."""
    rows, fault = _configured_rows(project.config)
    if fault:
        project.progress.warn(fault_note(fault))
    else:
        import_labels(project.store, rows, CONFIGURED)
    labels = project_labels(project)
    warn_of_unused(labels, project.progress)
    return labels


def project_labels(project: Project, more: Sequence[LabelRow] = ()) -> Labels:
    """The stored labels, the configured file as it is now, and `more`. It writes nothing."""
    configured, fault = _configured_rows(project.config)
    rows = [*_stored_rows(project.store, fault is not None), *dict.fromkeys([*configured, *more])]
    rows = _without_forgotten_ids(project.store, rows)
    return match_labels(rows, _step_counts(project.store, rows))


def labels_beside(
    project: Project, runs: Sequence[Trajectory], given: Sequence[LabelRow]
) -> Labels:
    """For runs from outside the store: `given`, and what the project holds on their ids."""
    step_counts = {run.id: len(run.steps) for run in runs}
    configured, fault = _configured_rows(project.config)
    try:
        stored = _stored_rows(project.store, fault is not None) if project.has_store else []
    except StoreError as error:  # these runs need no store
        project.progress.warn(f"The stored labels were not used: {error}")
        stored = []
    known = Spellings(step_counts)
    if given:  # the configured file may well be about other runs
        configured = [row for row in configured if known.find(row.run_id)]
    rows = [*(row for row in stored if row.run_id in step_counts), *configured, *given]
    return match_labels(dict.fromkeys(rows), step_counts)


def labelled_tasks(store: Store, run_ids: Iterable[str]) -> list[Task]:
    task_ids = {task_id for task_id, _ in locate_runs(store, run_ids).values()}
    with store.read() as connection:
        return load_tasks(connection, task_ids)


def peoples_labels_key(project: Project) -> str:
    """It changes with a label that a person gives or imports, and with the configured file."""
    stored, (rows, fault) = load_labels(project.store), _configured_rows(project.config)
    own = [one for one in stored if one.origin != "model" and one.by != CONFIGURED]
    return digest(own, rows, str(fault))


def configured_fault(config: Config) -> RewardPipelineError | None:
    """Why the configured file cannot be read. That stops no other stage."""
    return _configured_rows(config)[1]


def fault_note(fault: RewardPipelineError) -> str:
    return f"The labels were not used, except as last stored: {fault}"


def _configured_rows(config: Config) -> tuple[list[LabelRow], RewardPipelineError | None]:
    path = config.evaluation.labels
    try:
        return read_label_rows(path, may_be_empty=True) if path else [], None
    except (DataError, SourceError, UsageError) as error:
        return [], error


def _stored_rows(store: Store, configured_too: bool) -> list[LabelRow]:
    changed = "step {0.step_index} of '{0.trajectory_id}' has changed since; label it again"
    return [
        *(LabelRow.of(one) for one in load_labels(store) if configured_too or one.by != CONFIGURED),
        *(LabelRow.of(one, changed.format(one)) for one in load_labels(store, outdated=True)),
    ]


def _without_forgotten_ids(store: Store, rows: Sequence[LabelRow]) -> list[LabelRow]:
    """A file may still name a forgotten run, and why a label is unused goes into reports."""
    with store.read() as connection:
        gone = already_barred(connection, "run", {row.run_id for row in rows})
    return [
        replace(row, run_id="", damage="its run was forgotten") if row.run_id in gone else row
        for row in rows
    ]


def _step_counts(store: Store, rows: Iterable[LabelRow]) -> dict[str, int]:
    located = locate_runs(store, {row.run_id for row in rows})
    return {run_id: steps for run_id, (_, steps) in located.items()}
