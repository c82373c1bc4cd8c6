"""The scorers' cache of costly answers, such as a judge's replies."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.schema import cache


class StoreCache:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        with self._store.read() as connection:
            rows = select_in(connection, sa.select(*cache.c["key", "value"]), cache.c.key, keys)
            return {key: bytes(value) for key, value in rows}

    def put(self, task_id: str, entries: Mapping[str, bytes]) -> None:
        if self._store.read_only:
            return
        rows = [{"key": key, "task_id": task_id, "value": entries[key]} for key in sorted(entries)]
        with self._store.write(beside_others=True) as connection:
            self._store.upsert(connection, cache, rows)

    def clear(self) -> None:
        with self._store.write() as connection:
            connection.execute(cache.delete())
