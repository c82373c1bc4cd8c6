"""Gathering runs into batches, so that many small files cost few transactions."""

from collections.abc import Iterable
from datetime import UTC, datetime

from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.sources import finish_source
from rl_reward_pipeline.store.trajectories import EncodedRun, save_runs

MAX_ID_LENGTH = 600  # PostgreSQL indexes no key of more than about 2,700 bytes
_BATCH_RUNS = 2000
_BATCH_CHARACTERS = 32_000_000


class RunWriter:
    """A source counts as read only in the transaction that stores its last run, or a later one."""

    def __init__(self, store: Store) -> None:
        self.added = 0
        self.changed = 0
        self._store = store
        self._runs: list[EncodedRun] = []
        self._characters = 0
        self._finished: list[tuple[str, str, list[Rejection]]] = []

    def read(self, name: str, fingerprint: str, records: Iterable[Trajectory | Rejection]) -> None:
        rejected = []
        for record in records:
            if isinstance(record, Rejection):
                rejected.append(record)
            elif max(map(len, (record.id, record.task_id, record.family_id))) > MAX_ID_LENGTH:
                cause = f"its id or task_id is longer than {MAX_ID_LENGTH} characters"
                rejected.append(Rejection(name, None, cause, shorten(record.id, 200)))
            else:
                self._add(EncodedRun.of(record, name))
        self._finished.append((name, fingerprint, rejected))

    def flush(self) -> None:
        if not self._runs and not self._finished:
            return
        with self._store.write() as connection:
            added, changed = save_runs(self._store, connection, self._runs, datetime.now(UTC))
            for name, fingerprint, rejected in self._finished:
                finish_source(self._store, connection, name, fingerprint, rejected)
        self.added += added
        self.changed += changed
        self._runs, self._characters, self._finished = [], 0, []

    def _add(self, encoded: EncodedRun) -> None:
        self._runs.append(encoded)
        self._characters += len(encoded.body)
        if len(self._runs) >= _BATCH_RUNS or self._characters >= _BATCH_CHARACTERS:
            self.flush()
