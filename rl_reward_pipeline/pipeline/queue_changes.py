"""Which rows of a queue are not as they were when they were last stored.

No column reliably says so. A row is known by a hash of all that it is made from, and of all that
the store holds for it. So whatever has changed on either side, it is converted again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.sources.logs import READER_VERSION
from rl_reward_pipeline.sources.queue.inputs import RowInputs
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.log_tasks import queue_task_keys
from rl_reward_pipeline.store.sources import rejections_of


class QueueChanges:
    def __init__(self, store: Store, source: QueueSource, other_queues: Collection[str]) -> None:
        self._store, self._name = store, source.name
        self._document = f"rows of {source.name}"
        settings = source.model_dump(mode="json", exclude={"url"})
        self._settings = digest(READER_VERSION, source.name, settings, sorted(other_queues))
        self._known = load_document(store, self._document, set[str]) or set()
        self._fingerprints: dict[int, list[bytes]] = {}
        self._look_at_store()

    def among(self, rows: Iterable[RowInputs]) -> Iterator[RowInputs | Rejection]:
        """The rows that have changed, and in their places what was reported of the others."""
        for row_id, group in groupby(rows, lambda row: row.id):
            own = list(group)  # one, unless the table lets an id repeat
            self._fingerprints[row_id] = [row.fingerprint() for row in own]
            yield from self._reported.get(row_id, ()) if self._state(row_id) in self._known else own

    def remember(self) -> None:
        """Once all that `among` gave has been stored."""
        self._look_at_store()
        states = set(map(self._state, self._fingerprints))
        if states != self._known:
            save_document(self._store, self._document, sorted(states))

    def _look_at_store(self) -> None:
        with self._store.read() as connection:
            self._task_keys = queue_task_keys(connection)
            self.rejections = rejections_of(connection, self._name)
        self._reported: dict[int | None, list[Rejection]] = defaultdict(list)
        for rejection in self.rejections:
            self._reported[rejection.line].append(rejection)

    def _state(self, row_id: int) -> str:
        stored = self._task_keys.get(str(row_id)), self._reported.get(row_id)
        return digest(self._settings, self._fingerprints[row_id], stored)
