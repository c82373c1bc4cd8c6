"""Which rows were split from which."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.queue.rows import json_object, status_of, whole_number

LINK_COLUMNS = ("status", "parent_task_id", "parameters")


class Families:
    def __init__(self, rows: Mapping[int, Mapping[str, Any]]) -> None:
        self._parents: dict[int, int] = {}
        self._roots: dict[int, int] = {}
        self._child_statuses: dict[int, list[str]] = defaultdict(list)
        for row_id, values in rows.items():
            parent = _parent(values)
            if parent is not None and parent != row_id:
                self._parents[row_id] = parent
                self._child_statuses[parent].append(status_of(values.get("status")))

    def child_statuses(self, row_id: int) -> list[str]:
        return self._child_statuses.get(row_id, [])

    def root(self, row_id: int) -> int:
        """The first ancestor, even if its row is gone. Of a cycle, its lowest id."""
        path: dict[int, int] = {}
        while row_id in self._parents and row_id not in self._roots and row_id not in path:
            path[row_id] = len(path)
            row_id = self._parents[row_id]
        cycle = list(path)[path[row_id] :] if row_id in path else None
        root = min(cycle) if cycle else self._roots.get(row_id, row_id)
        self._roots.update(dict.fromkeys(path, root))
        return root


def _parent(values: Mapping[str, Any]) -> int | None:
    links = [values.get("parent_task_id")]
    with suppress(DataError):  # reported when the row itself is read
        parameters = json_object(values.get("parameters"))
        links += [parameters.get("teg_parent_id"), parameters.get("original_task_id")]
    return next((link for link in map(whole_number, links) if link is not None), None)
