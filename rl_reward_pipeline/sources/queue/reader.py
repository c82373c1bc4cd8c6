"""Reading a queue, whole or one row."""

from collections.abc import Iterator

from rl_reward_pipeline.config.queue import QueueSource
from rl_reward_pipeline.errors import DataError
from rl_reward_pipeline.masking import mask
from rl_reward_pipeline.plain_text import shorten
from rl_reward_pipeline.sources.queue.conversion import trajectory_of
from rl_reward_pipeline.sources.queue.database import connect
from rl_reward_pipeline.sources.queue.families import Families
from rl_reward_pipeline.sources.queue.rows import whole_number
from rl_reward_pipeline.sources.queue.tables import QueueTables
from rl_reward_pipeline.trajectory import Rejection, Trajectory


def read_queue(source: QueueSource, only: int | None = None) -> Iterator[Trajectory | Rejection]:
    """Every row, since no column reliably says that one has changed.

    A row with an unreadable result or instruction is reported, and still gives a trajectory.
    """
    with connect(source) as connection:
        tables = QueueTables(connection, source)
        links = {}
        for values in tables.links():
            if (row_id := whole_number(values["id"])) is not None:
                links[row_id] = values
            elif only is None:
                excerpt = shorten(mask(str(values["id"])), 200)
                yield Rejection(source.name, None, "a row's id is not a whole number", excerpt)
        families, letters = Families(links), {}
        try:
            letters = tables.dead_letters()
        except DataError as error:
            if only is None:
                yield Rejection(source.name, None, str(error))
        ids = [values["id"] for row_id, values in links.items() if only in (None, row_id)]
        for row in tables.rows(ids):
            try:
                run = trajectory_of(row, letters.get(row.id), families, source)
                cause = "; ".join(run.details["unread"])
                yield run
            except DataError as error:
                cause = str(error)
            if cause:
                yield Rejection(source.name, row.id, cause, shorten(mask(row.title), 200))


def read_queue_task(source: QueueSource, row_id: int) -> Trajectory | None:
    """None if the queue has no such row; a DataError if the row gives no trajectory."""
    first, *_ = *read_queue(source, only=row_id), None
    if isinstance(first, Rejection):
        raise DataError(f"Row {row_id} of {source.name} cannot be read: {first.cause}.")
    return first


def queued_ids(source: QueueSource) -> set[str]:
    """The ids of the tasks that the queue still holds."""
    with connect(source) as connection:
        return {str(whole_number(row["id"])) for row in QueueTables(connection, source).links()}
