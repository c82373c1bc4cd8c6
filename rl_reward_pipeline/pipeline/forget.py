"""Forgetting runs: in the store, and in the training checkpoints beside it."""

import shutil

from rl_reward_pipeline.pipeline.ingest import INGEST_DOCUMENT
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.forget import Selection, forget_runs, select_runs


def would_forget(project: Project, selection: Selection) -> list[str]:
    with project.require_store().read() as connection:
        return sorted(select_runs(connection, selection))


def forget(project: Project, selection: Selection) -> list[str]:
    """Remove the runs and keep them out. The models are gone too, until they are trained again."""
    store = project.require_store()
    with store.lock("training"):
        removed = forget_runs(store, selection, kept_documents=[INGEST_DOCUMENT])
        if removed:
            shutil.rmtree(project.checkpoint_dir, ignore_errors=True)
    return removed
