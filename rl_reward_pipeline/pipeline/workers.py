"""Processes on this machine that do a stage's work. Only the stage writes what comes of it.

The pools of the standard library do not fit: a fork would copy Dagster's threads and the store's
locks, a spawn runs the user's script again, and either can hang when a worker dies in mid-reply.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, TypeVar

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.plugins import warn_of_plugin
from rl_reward_pipeline.core.progress import Progress

Tag = TypeVar("Tag")
Result = TypeVar("Result")

_MOST_BY_DEFAULT = 3  # each takes about 250 MB, and more would wait for the one that writes
_JOBS_AHEAD = 3  # for each worker; it bounds the results in memory
_COLLECT_EVERY = 100_000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerError(RewardPipelineError, RuntimeError):
    """A worker process ended in the middle of its work."""


@dataclass(slots=True)
class _Job(Generic[Tag]):
    tag: Tag
    reply: bytes | None = None


class Workers:
    """They start when there is work for them, and last until `close`."""

    def __init__(self, processes: int | None) -> None:
        self._wanted = processes
        self._started: dict[Connection, subprocess.Popen[bytes]] = {}
        self._busy: dict[Connection, _Job[Any]] = {}
        self._warned: set[str] = set()

    @cached_property
    def count(self) -> int:
        if os.name != "posix":
            return 1
        if self._wanted:
            return self._wanted
        from joblib import cpu_count  # it knows of a container's limit

        return min(int(cpu_count()), _MOST_BY_DEFAULT)

    @property
    def started(self) -> int:
        return len(self._started)

    def map(
        self, jobs: Iterable[tuple[Tag, Callable[[], Result]]], *, spread: bool
    ) -> Iterator[tuple[Tag, Result]]:
        """Each job's tag and result, in the order given. Without `spread`, they are done here."""
        if spread and self.count > 1:
            return self._spread(iter(jobs))
        return ((tag, job()) for tag, job in jobs)

    def close(self) -> None:
        """A worker holds nothing worth waiting for."""
        self._busy.clear()
        for process in self._started.values():
            process.kill()
        while self._started:
            connection, process = self._started.popitem()
            process.wait()
            connection.close()

    def _spread(
        self, jobs: Iterator[tuple[Tag, Callable[[], Result]]]
    ) -> Iterator[tuple[Tag, Result]]:
        waiting: deque[_Job[Tag]] = deque()
        if self._busy:  # a stage was cut short, and its replies would be taken for this one's
            self.close()
        while len(self._started) < self.count:
            self._start()
        while True:
            for connection in self._started.keys() - self._busy.keys():
                if len(waiting) < _JOBS_AHEAD * self.count and (given := next(jobs, None)):
                    self._busy[connection] = job = _Job(given[0])
                    waiting.append(job)
                    self._talk(connection, connection.send, given[1])
            if not waiting:
                return
            ready = wait(list(self._busy), timeout=0 if waiting[0].reply else None)
            for connection in [one for one in self._busy if one in ready]:
                self._busy[connection].reply = self._talk(connection, connection.recv_bytes)
                del self._busy[connection]
            # A worker that has answered gets its next job before the stage is given a result.
            if not ready and (reply := waiting[0].reply):
                yield waiting.popleft().tag, self._result(reply)

    def _start(self) -> None:
        ours, theirs = Pipe()
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        # The worker keeps this mask, so Ctrl-C is heard by the stage alone, which then ends it.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with theirs:
                self._started[ours] = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=environment
                )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _talk(self, connection: Connection, speak: Callable[..., Any], *message: object) -> Any:
        try:
            return speak(*message)
        except (EOFError, OSError):
            code = self._started[connection].wait()
            how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
            raise WorkerError(
                f"A worker process {how}. What was stored is kept; run again. "
                "If memory is short, lower automation.processes."
            ) from None

    def _result(self, reply: bytes) -> Any:
        result, error, warnings = pickle.loads(reply)
        if error is not None:
            raise error
        for warning in warnings:
            if warning not in self._warned:  # each worker may give it
                self._warned.add(warning)
                Progress().warn(warning)
        return result


class _Warnings(logging.Handler):
    """A worker's, for the stage to give. That has itself warned of plug-ins that do not load."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.funcName != warn_of_plugin.__name__:
            self.lines.append(record.getMessage())


def _reply(job: bytes, warnings: list[str]) -> bytes:
    warnings.clear()
    try:
        return pickle.dumps((pickle.loads(job)(), None, warnings))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, error, []))


def _serve(connection: Connection) -> None:
    """Until the stage's process is gone, however it ended."""
    logging.root.addHandler(warnings := _Warnings())
    gc.set_threshold(_COLLECT_EVERY)
    with suppress(EOFError, OSError):
        while True:
            connection.send_bytes(_reply(connection.recv_bytes(), warnings.lines))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
