"""Where a language model's diagnoses are cached, so that none is paid for twice."""

from collections.abc import Collection, Mapping
from functools import cached_property

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.cache import StoreCache
from rl_reward_pipeline.store.database import Store, sqlite_url


class ReplyCache:
    """Those about stored runs lie in the store, and the others in a file beside it.

    Both are read. Runs that were only given must not create the store, which marks a project
    that has been run.
    """

    def __init__(self, project: Project, *, for_stored_runs: bool) -> None:
        self._project = project
        self._for_stored_runs = for_stored_runs
        self._file = project.config.state_dir / "replies.db"

    def close(self) -> None:
        if "_beside" in self.__dict__:
            self._beside.close()

    @cached_property
    def _beside(self) -> Store:
        return Store(sqlite_url(self._file))

    def require_writable(self) -> None:
        """Before anything is paid for."""
        if self._written.read_only:
            raise StoreError(f"{self._written.name} is read-only, so no answer could be kept.")

    @property
    def _written(self) -> Store:
        return self._project.store if self._for_stored_runs else self._beside

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        found = StoreCache(self._beside).get(keys) if self._file.exists() else {}
        return found | (
            StoreCache(self._project.store).get(keys) if self._project.has_store else {}
        )

    def put(self, task_id: str, entries: Mapping[str, bytes]) -> None:
        StoreCache(self._written).put(task_id, entries)

    def clear_file(self) -> None:
        """All of it, since a given file may hold a stored run under another id and task."""
        if self._file.exists():
            StoreCache(self._beside).clear()
            self._beside.compact()
