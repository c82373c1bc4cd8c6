"""The store's runs and sums, held in memory and gathered again when the store has changed."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Lock, Thread

from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import facts_key, gather
from rl_reward_pipeline.reports.content import Report

_PATIENCE_SECONDS = 0.5


class LatestReport:
    """While a large store is gathered again, the earlier report answers."""

    def __init__(self, project: Project, prepare: Callable[[Report], object]) -> None:
        """`prepare` does what would otherwise keep the first request on a new report waiting."""
        self._project = project
        self._prepare = prepare
        self._lock = Lock()
        self._key: str | None = None
        self._coming: Future[Report] | None = None
        self._report: Report | None = None

    def get(self) -> Report:
        key = facts_key(self._project)
        with self._lock:
            if self._coming is None or (self._coming.done() and key != self._key):
                self._key, self._coming = key, Future()
                Thread(target=self._gather, args=(self._coming,), daemon=True).start()
            coming, earlier = self._coming, self._report
        wait([coming], _PATIENCE_SECONDS if earlier else None)
        return earlier if earlier and not coming.done() else coming.result()

    def _gather(self, coming: Future[Report]) -> None:
        try:
            self._prepare(report := gather(self._project))
            self._report = report
            coming.set_result(report)
        except Exception as error:  # the request that waits reports it, and the next tries again
            self._key = None
            coming.set_exception(error)
