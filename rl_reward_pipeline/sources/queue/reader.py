"""Reading a queue, whole or one row."""

from collections.abc import Iterator
from contextlib import contextmanager

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.queue.conversion import records_of
from rl_reward_pipeline.sources.queue.database import connect
from rl_reward_pipeline.sources.queue.families import Families
from rl_reward_pipeline.sources.queue.inputs import RowInputs
from rl_reward_pipeline.sources.queue.outcomes import STATUSES
from rl_reward_pipeline.sources.queue.rows import status_of
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.sources.queue.tables import QueueTables


def read_queue(source: QueueSource, only: int | None = None) -> Iterator[Trajectory | Rejection]:
    with open_queue(source, only) as (problems, rows):
        yield from problems if only is None else ()
        for inputs in rows:
            yield from records_of(inputs, source)


@contextmanager
def open_queue(
    source: QueueSource, only: int | None = None
) -> Iterator[tuple[list[Rejection], Iterator[RowInputs]]]:
    """What is wrong with the queue as a whole, and its rows."""
    with connect(source) as connection:
        tables = QueueTables(connection, source)
        links, strange_ids = tables.links()
        families, letters = Families(links), {}
        problems = [("a row's id is not a whole number", _excerpt(str(one))) for one in strange_ids]
        try:
            letters = tables.dead_letters()
        except DataError as error:
            problems.append((str(error), ""))
        ids = [values["id"] for row_id, values in links.items() if only in (None, row_id)]
        rows = (
            RowInputs.of(row_id, values, letters.get(row_id), families, source)
            for row_id, values in tables.rows(ids)
        )
        yield [Rejection(source.name, None, *problem) for problem in problems], rows


def read_queue_task(source: QueueSource, row_id: int) -> Trajectory | None:
    """None if the queue has no such row; a DataError if the row gives no trajectory."""
    first, *_ = *read_queue(source, only=row_id), None
    if isinstance(first, Rejection):
        raise DataError(f"Row {row_id} of {source.name} cannot be read: {first.cause}.")
    return first


def read_families(source: QueueSource) -> dict[str, str]:
    """By task id, the family of each row that the queue holds now and that has a known status."""
    with connect(source) as connection:
        links, _ = QueueTables(connection, source).links()
    families = Families(links)
    known = (n for n, values in links.items() if status_of(values["status"]) in STATUSES)
    return {str(row_id): str(families.root(row_id)) for row_id in known}


def _excerpt(text: str) -> str:
    return shorten(mask(text), 200)
