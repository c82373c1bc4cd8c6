"""A project's labels: people's, files' and models', in the store and in the configured file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.errors import DataError, SourceError, UsageError
from rl_reward_pipeline.core.labels import LABEL_NAMES, LabelName, Labels
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.given_labels import warn_of_unused
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.sources.labels import LabelRow, match_labels, read_label_rows, usable_labels
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.labelled_runs import load_run, locate_runs
from rl_reward_pipeline.store.step_labels import load_labels, save_file_labels, save_own_label

CONFIGURED = "evaluation.labels"  # what the store calls that file, wherever it lies

_UNREADABLE = DataError, SourceError, UsageError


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
        project.progress.warn(fault)
    else:
        import_labels(project.store, rows, CONFIGURED)
    labels = project_labels(project)
    warn_of_unused(labels, project.progress)
    return labels


def project_labels(project: Project, more: Iterable[LabelRow] = ()) -> Labels:
    """The stored labels, the configured file as it is now, and `more`. It writes nothing."""
    store, (configured, fault) = project.store, _configured_rows(project.config)
    stored = (one for one in load_labels(store) if fault or one.by != CONFIGURED)
    changed = "step {0.step_index} of '{0.trajectory_id}' has changed since; label it again"
    rows = [
        *map(LabelRow.of, stored),
        *(LabelRow.of(one, changed.format(one)) for one in load_labels(store, outdated=True)),
        *dict.fromkeys([*configured, *more]),
    ]
    return match_labels(rows, _step_counts(store, rows))


def configured_fault(config: Config) -> str | None:
    return _configured_rows(config)[1]


def _configured_rows(config: Config) -> tuple[list[LabelRow], str | None]:
    """A file that cannot be read stops nothing else."""
    path = config.evaluation.labels
    try:
        return read_label_rows(path, may_be_empty=True) if path else [], None
    except _UNREADABLE as error:
        return [], f"The labels were not used, except as last stored: {error}"


def _step_counts(store: Store, rows: Iterable[LabelRow]) -> dict[str, int]:
    located = locate_runs(store, {row.run_id for row in rows})
    return {run_id: steps for run_id, (_, steps) in located.items()}
