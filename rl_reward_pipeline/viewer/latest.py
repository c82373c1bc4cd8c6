"""The store's sums and runs, held in memory and gathered again when the store has changed."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Lock, Thread

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import facts_key, gather
from rl_reward_pipeline.store.run_headers import run_headers

_PATIENCE_SECONDS = 0.5


class Gathered:
    """The first screen needs only the report, so the runs are read after it."""

    def __init__(self, project: Project) -> None:
        self.report = gather(project)
        self._store = project.store
        self._lock = Lock()
        self._runs: list[RunHeader] | None = None

    def runs(self) -> list[RunHeader]:
        """Every scored run, newest first."""
        with self._lock:
            if self._runs is None:
                with self._store.read() as connection:
                    self._runs = run_headers(connection)
            return self._runs


class Latest:
    """While a large store is gathered again, what was gathered before answers."""

    def __init__(self, project: Project, prepare: Callable[[Gathered], object]) -> None:
        """`prepare` does what would otherwise keep the first request on a new report waiting."""
        self._project = project
        self._prepare = prepare
        self._lock = Lock()
        self._key: str | None = None
        self._coming: Future[Gathered] | None = None
        self._gathered: Gathered | None = None

    def get(self) -> Gathered:
        key = facts_key(self._project)
        with self._lock:
            if self._coming is None or (self._coming.done() and key != self._key):
                self._key, self._coming = key, Future()
                Thread(target=self._gather, args=(self._coming,), daemon=True).start()
            coming, earlier = self._coming, self._gathered
        wait([coming], _PATIENCE_SECONDS if earlier else None)
        return earlier if earlier and not coming.done() else coming.result()

    def _gather(self, coming: Future[Gathered]) -> None:
        try:
            gathered = Gathered(self._project)
            if self._gathered:
                gathered.runs()
            self._prepare(gathered)
            self._gathered = gathered
            coming.set_result(gathered)
        except Exception as error:  # the request that waits reports it, and the next tries again
            self._key = None
            coming.set_exception(error)
            return
        with suppress(StoreError):  # the first list tries again, and reports it
            gathered.runs()
