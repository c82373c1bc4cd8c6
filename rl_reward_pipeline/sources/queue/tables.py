"""The queries that read the queue."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import DataError, SourceError
from rl_reward_pipeline.sources.queue.database import find_table, is_denied
from rl_reward_pipeline.sources.queue.families import LINK_COLUMNS
from rl_reward_pipeline.sources.queue.rows import DeadLetter, whole_number
from rl_reward_pipeline.sources.queue.settings import QueueSource

_PAGE_ROWS = 200  # short queries, so that a SQLite queue's workers are never kept waiting


class QueueTables:
    def __init__(self, connection: sa.Connection, source: QueueSource) -> None:
        queue = find_table(connection, source.table)
        if queue is None:
            raise SourceError(
                f"Cannot read {source.name}: it has no table {source.table}; "
                "name the right one with `table`."
            )
        if missing := [name for name in ("id", "status") if name not in queue.c]:
            raise SourceError(
                f"Cannot read {source.name}: {source.table} has no column {' or '.join(missing)}."
            )
        self._connection, self._source, self._queue = connection, source, queue

    def links(self) -> tuple[dict[int, dict[str, Any]], list[object]]:
        """By id, the columns that place each row in a family; and the ids that are no number."""
        links, strange_ids = {}, []
        names = [name for name in ("id", *LINK_COLUMNS) if name in self._queue.c]
        for values in self._select(self._queue, names):
            if (row_id := whole_number(values["id"])) is None:
                strange_ids.append(values["id"])
            else:
                links[row_id] = values
        return links, strange_ids

    def rows(self, ids: Sequence[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
        """The ids and columns of the rows with these values of `id`, as `links` gave them."""
        for start in range(0, len(ids), _PAGE_ROWS):
            wanted = self._queue.c.id.in_(ids[start : start + _PAGE_ROWS])
            page = self._select(self._queue, self._queue.c.keys(), wanted)
            rows = ((whole_number(values["id"]) or 0, _portable(values)) for values in page)
            yield from sorted(rows, key=lambda row: row[0])

    def dead_letters(self) -> dict[int | None, DeadLetter]:
        """Each task's last, or a DataError if the table is there and this role cannot read it."""
        name = self._source.dead_letter_table
        useful = ("created_at", "id", "original_task_id", "failure_reason", "updated_at")
        try:
            table = find_table(self._connection, name) if name else None
            if table is None or "original_task_id" not in table.c:
                return {}
            found = self._select(table, [column for column in useful if column in table.c])
        except sa.exc.DBAPIError as error:
            if not is_denied(error):
                raise
            self._connection.rollback()
            # MySQL does not tell such a role whether the table exists.
            raise DataError(
                f"{name} cannot be read, so its failures look unfinished; grant SELECT on it, "
                'or set dead_letter_table = "" if there is none'
            ) from None
        return {whole_number(one["original_task_id"]): DeadLetter.of(one) for one in found}

    def _select(
        self, table: sa.TableClause, names: Sequence[str], *where: sa.ColumnElement[bool]
    ) -> list[dict[str, Any]]:
        """Ordered by the first column."""
        columns = [table.c[name] for name in names]
        found = self._connection.execute(sa.select(*columns).where(*where).order_by(columns[0]))
        rows = [dict(zip(names, row, strict=True)) for row in found]
        self._connection.rollback()
        return rows


def _portable(values: dict[str, Any]) -> dict[str, Any]:
    """Fit to be hashed and sent to a worker, which a buffer and deeply nested JSON are not."""
    for name, value in values.items():
        if isinstance(value, memoryview):
            values[name] = bytes(value)
        elif isinstance(value, dict | list):
            values[name] = json.dumps(value, ensure_ascii=False, default=str)
    return values
