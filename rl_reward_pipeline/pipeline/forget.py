"""Forgetting runs: in the store, and in the checkpoints and unfinished files beside it."""

import shutil
from contextlib import closing, suppress

from rl_reward_pipeline.core.errors import DataError, SourceError, StoreError, UsageError
from rl_reward_pipeline.core.files import remove_partial_files
from rl_reward_pipeline.pipeline.ingest import INGEST_DOCUMENT
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import live_attempt
from rl_reward_pipeline.pipeline.reply_cache import ReplyCache
from rl_reward_pipeline.store.forget import Forgotten, Selection, forget_runs, select_runs
from rl_reward_pipeline.store.log_tasks import LOG_PREFIX, logged_tasks, meaning_of, queue_tasks


def would_forget(project: Project, selection: Selection) -> list[str]:
    """Says what a task's id means, where a queue row and a log's task both have it."""
    with project.require_store().read() as connection:
        logged = logged_tasks(connection, selection.task_ids)
        rows = queue_tasks(connection, logged)
        found = select_runs(connection, selection)
    for task_id in sorted(logged):
        if task_id in rows:
            project.progress.warn(meaning_of(task_id))
        elif task_id in found.values() and _is_queue_row(project, task_id):
            raise UsageError(
                f"Task {task_id} means the queue's row, which is not stored. Nothing was removed. "
                f"The log's task is {LOG_PREFIX}{task_id}."
            )
    return sorted(found)


def forget(project: Project, selection: Selection) -> Forgotten:
    """Remove the runs and keep them out. The models are gone too, until they are trained again."""
    store = project.require_store()
    with store.lock("ingest"), store.lock("training"):
        with store.read() as connection:
            selects_any = bool(select_runs(connection, selection))
        if selects_any:
            with closing(ReplyCache(project, for_stored_runs=True)) as cache:
                cache.clear_file()
        removed = forget_runs(store, selection, kept_documents=[INGEST_DOCUMENT])
        if removed.run_ids:
            shutil.rmtree(project.checkpoint_dir, ignore_errors=True)
    if removed.run_ids:
        _remove_partial_files(project)
        # Making all anew may be interrupted. It ends by compacting again, which reports a fault.
        with suppress(StoreError):
            store.compact()
    return removed


def _remove_partial_files(project: Project) -> None:
    """A killed writer leaves them. One that is alive holds the lock."""
    config = project.config
    for lock, folder in (("report", config.reports_dir), ("exports", config.exports.directory)):
        with project.store.lock(lock):
            remove_partial_files(folder)


def _is_queue_row(project: Project, task_id: str) -> bool:
    with suppress(SourceError, DataError):
        return live_attempt(project, task_id) is not None
    return False
