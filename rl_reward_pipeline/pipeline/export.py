"""Exporting the stored rewards, all of one lineage."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import msgspec

from rl_reward_pipeline.core.errors import StoreError, UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.sampling import batches
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.pipeline.outputs import check_output
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.shaping.record import require_compatible
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.scored_runs import lineages_in_use, load_scored_tasks
from rl_reward_pipeline.store.staleness import list_tasks
from rl_reward_pipeline.store.step_labels import labels_key
from rl_reward_pipeline.training.cards import CARD, is_ours, write_card
from rl_reward_pipeline.training.files import (
    Provenance,
    Target,
    Written,
    default_targets,
    write_files,
    write_stream,
)
from rl_reward_pipeline.training.settings import FormatName, Split

_DOCUMENT = "exports"
_MIXED = (
    "The store holds rewards of more than one model or setting, because a rescoring is under way "
    "or was interrupted. Export again when `rl-reward run` has finished."
)


def export_stream(project: Project, name: FormatName, split: Split | None, file: IO[bytes]) -> None:
    tasks = _scored_tasks(project, _stored_lineage(project))
    for remark in write_stream(tasks, file, name, split, project.config.exports).remarks:
        project.progress.say(remark)


def export_to(
    project: Project, name: FormatName, split: Split | None, path: Path, *, folder: bool
) -> list[Written]:
    """Write the file at `path`; if that is a `folder`, the format's usual files under it."""
    if folder:
        return _export(project, default_targets(name, path, split), path)
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a plain file. Leave --output out for standard output.")
    return _export(project, [Target(name, path.resolve(), split)])


def update_exports(project: Project) -> list[Written]:
    """The configured formats, written again only if the store or the settings have changed."""
    settings, store = project.config.exports, project.store
    names = dict.fromkeys(settings.formats)
    targets = [target for name in names for target in default_targets(name, settings.directory)]
    if not targets:
        return []
    with store.lock("exports"):
        made_from = digest(change_count(store), labels_key(store), settings.fingerprint())
        written = load_document(store, _DOCUMENT, list[Written], _key(made_from, targets))
        if written is None:
            written = _export(project, targets, settings.directory)
            save_document(store, _DOCUMENT, written, _key(made_from, targets))
    return written


def _key(made_from: str, targets: Sequence[Target]) -> str:
    """Covers the files too, so that one which was removed or replaced is written again."""
    paths = [path for target in targets for path in (target.path, target.manifest_path)]
    return digest(made_from, [(str(p), p.exists() and p.stat().st_mtime_ns) for p in paths])


def _export(
    project: Project, targets: Sequence[Target], folder: Path | None = None
) -> list[Written]:
    """`folder` is given where the user named one, rather than a file."""
    for target in targets:
        check_output(target.path, project.config)
    lineage = _stored_lineage(project)
    provenance = Provenance(
        scorer=lineage.reward_scorer,
        model=lineage.scorers[lineage.reward_scorer].model,
        advantage_variant=AdvantageSettings.model_validate(lineage.advantage).variant,
        scorers=msgspec.to_builtins(lineage.scorers),
        shaping=lineage.shaping,
        advantage=lineage.advantage,
    )
    settings = project.config.exports
    written = write_files(_scored_tasks(project, lineage), targets, settings, provenance)
    folders = [target.path.parent for target in targets]
    for place in dict.fromkeys([*folders, folder] if folder else filter(is_ours, folders)):
        if not write_card(place):
            project.progress.warn(
                f"{place / CARD} is not ours and stays, so `datasets.load_dataset` needs "
                "`data_files` for that folder."
            )
    if any(target.format == "verl-sft" for target in targets):
        project.progress.say(
            f"verl-sft writes calls in the syntax {settings.call_syntax}. If your model has "
            "another, set call_syntax under [exports], or load the file with ChatDataset."
        )
    return written


def _stored_lineage(project: Project) -> Lineage:
    """What made the stored rewards. Refuses a mix, and shaping other than the configured."""
    in_use, configured = lineages_in_use(project.require_store()), project.lineage()
    for lineage in in_use:
        require_compatible(lineage.shaping, configured.shaping)
    if len(in_use) > 1:
        raise StoreError(_MIXED)
    if not in_use:
        project.progress.warn("No run has been scored yet, so the export is empty.")
        return configured
    if in_use[0].key != configured.key:
        project.progress.warn("These rewards predate the current model or settings.")
    return in_use[0]


def _scored_tasks(project: Project, lineage: Lineage) -> Iterator[list[ScoredRun]]:
    store = project.store
    # A stale task may still hold rows of an earlier lineage for the attempts that did not change.
    stale = {task.task_id for task in list_tasks(store, stale_under=lineage.key)}
    if stale:
        waiting = counted(len(stale), "task")
        project.progress.warn(f"Left out {waiting} that `rl-reward run` has yet to score.")
    work = list(batches(task for task in list_tasks(store) if task.task_id not in stale))
    for task_ids in project.progress.track(work, "Exporting", len(work)):
        yield from load_scored_tasks(store, task_ids)
    if any(now.key != lineage.key for now in lineages_in_use(store)):
        raise StoreError(_MIXED)
