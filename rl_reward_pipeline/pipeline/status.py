"""What is stored, what is stale, and how the last run ended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Literal

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.pipeline.accounts import accounts
from rl_reward_pipeline.pipeline.ingest import check_log_paths, last_ingest, unread_among
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.results import stale_results
from rl_reward_pipeline.pipeline.score import stale_days
from rl_reward_pipeline.sources.account import Account
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.models import ModelInfo
from rl_reward_pipeline.store.sources import list_rejections
from rl_reward_pipeline.store.totals import totals

RUN_LOCK = "run"  # a command holds it for as long as it executes runs
_DOCUMENT = "last_run"
Ending = Literal["unfinished", "succeeded", "failed"]


@dataclass(frozen=True, slots=True)
class LastRun:
    job: str
    ending: Ending
    at: datetime
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Status:
    trajectories: int
    steps: int
    tasks: int
    labels: dict[str, int]
    stale: int  # runs
    stale_days: list[date]
    incomplete: int  # runs on which a scorer failed; the next run asks it again
    unread_files: list[str]
    unreachable: list[str]
    models: list[ModelInfo]
    last_run: LastRun | None
    rejected: int
    rejections: list[Rejection]
    sources: list[Account]
    stale_results: list[str] = field(default_factory=list)  # by the names of their assets


def note_run(project: Project, job: str, ending: Ending, error: str | None = None) -> None:
    save_document(project.store, _DOCUMENT, LastRun(job, ending, datetime.now(UTC), error))


def last_run(project: Project) -> LastRun | None:
    return load_document(project.store, _DOCUMENT, LastRun)


@contextmanager
def commands_turn(project: Project) -> Iterator[None]:
    """Hold `RUN_LOCK`. The wait for it can be long, so it is announced."""
    with project.store.lock(RUN_LOCK, wait=False) as is_free:
        if is_free:
            yield
            return
    project.progress.say("Waiting for another command on this project to finish.")
    with project.store.lock(RUN_LOCK):
        yield


@contextmanager
def noting_failure(project: Project, job: str) -> Iterator[None]:
    note_run(project, job, "unfinished")
    try:
        yield
    except Exception as error:
        with suppress(StoreError):  # the store may be the very thing that failed
            note_run(project, job, "failed", mask(str(error)))
        raise


def status(project: Project) -> Status:
    logs = check_log_paths(project)
    unread = [file.name for file in unread_among(project, logs)]
    missing = [one.outage for one in logs if one.outage]
    if not project.has_store:
        return Status(0, 0, 0, {}, 0, [], 0, unread, missing, [], None, 0, [], [])
    counts, waiting = totals(project.store), stale_days(project)
    return Status(
        trajectories=counts.trajectories,
        steps=counts.steps,
        tasks=counts.tasks,
        labels=counts.labels,
        stale=sum(waiting.values()),
        stale_days=list(waiting),
        incomplete=counts.incomplete,
        unread_files=unread,
        unreachable=list(dict.fromkeys([*last_ingest(project).unreachable, *missing])),
        models=list(project.current_models().values()),
        last_run=last_run(project),
        rejected=counts.rejected,
        rejections=list_rejections(project.store),
        sources=accounts(project, logs),
        stale_results=stale_results(project),
    )
