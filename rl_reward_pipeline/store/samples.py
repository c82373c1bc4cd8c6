"""Drawing tasks by their hash, without listing them all."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, starmap

import sqlalchemy as sa

from rl_reward_pipeline.core.sampling import TaskHeader, batches
from rl_reward_pipeline.store.database import in_code_order, select_in
from rl_reward_pipeline.store.schema import tasks

_PAGE = 2000
_HEADERS = sa.select(*tasks.c["task_id", "size", "lot"])


def count_tasks(connection: sa.Connection) -> tuple[int, int]:
    """How many there are, and the sum of their sizes."""
    count, size = connection.execute(sa.select(sa.func.count(), sa.func.sum(tasks.c.size))).one()
    return count, int(size or 0)


def training_tasks(connection: sa.Connection, steps: int) -> list[str]:
    """Those that `training_sample` would draw."""
    return next(batches(_by_hash(connection), steps), [])


def tasks_within(
    connection: sa.Connection, steps: int, share: int, favoured: Collection[str]
) -> set[str]:
    """`favoured` ones first, passing over any too large. None counts for more than `share`."""
    rest = _by_hash(connection, lambda: sa.true() if share <= steps else tasks.c.size <= steps)
    chosen = set()
    for header in chain(headers_of(connection, favoured), rest):
        if header.task_id not in chosen and (size := min(header.size, share)) <= steps:
            chosen.add(header.task_id)
            steps -= size
    return chosen


def headers_of(connection: sa.Connection, task_ids: Iterable[str]) -> list[TaskHeader]:
    """In the order that they are drawn."""
    found = starmap(TaskHeader, select_in(connection, _HEADERS, tasks.c.task_id, task_ids))
    return sorted(found, key=lambda header: (header.family_hash, header.task_id))


def _by_hash(
    connection: sa.Connection, wanted: Callable[[], sa.ColumnElement[bool]] = sa.true
) -> Iterator[TaskHeader]:
    """`wanted` is asked anew for each page, so that it can narrow as a sample fills."""
    place = tasks.c.lot, in_code_order(connection, tasks.c.task_id)
    query = rest = _HEADERS.order_by(*place).limit(_PAGE)
    while page := connection.execute(rest.where(wanted())).all():
        yield from starmap(TaskHeader, page)
        rest = query.where(sa.tuple_(*place) > (page[-1].lot, page[-1].task_id))
