"""Where costly answers, such as a language model's, are kept."""

from collections.abc import Collection, Mapping
from typing import Protocol


class Cache(Protocol):
    """Costly answers by content key. Each belongs to a task, and is forgotten with it."""

    def get(self, keys: Collection[str]) -> dict[str, bytes]: ...

    def put(self, task_id: str, entries: Mapping[str, bytes]) -> None: ...


class MemoryCache:
    """A cache for work that has no store."""

    def __init__(self) -> None:
        self._entries: dict[str, bytes] = {}

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        return {key: self._entries[key] for key in keys if key in self._entries}

    def put(self, task_id: str, entries: Mapping[str, bytes]) -> None:
        self._entries.update(entries)
