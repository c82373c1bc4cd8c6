"""Which files have been read, and the records that were rejected."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.store.database import Store, delete_in, insert_all
from rl_reward_pipeline.store.documents import count_change
from rl_reward_pipeline.store.schema import rejections, source_files

_REJECTIONS = sa.select(
    rejections.c.origin, rejections.c.line, rejections.c.cause, rejections.c.excerpt
).order_by(rejections.c.source, rejections.c.position)


def fingerprints(store: Store) -> dict[str, str]:
    with store.read() as connection:
        return {row.name: row.fingerprint for row in connection.execute(sa.select(source_files))}


def finish_source(
    store: Store,
    connection: sa.Connection,
    name: str,
    fingerprint: str,
    rejected: Sequence[Rejection],
) -> None:
    """Note that a file or queue was read to its end. Its earlier rejections are replaced."""
    store.upsert(connection, source_files, [{"name": name, "fingerprint": fingerprint}])
    earlier = connection.execute(_REJECTIONS.where(rejections.c.source == name))
    if [Rejection(*row) for row in earlier] != list(rejected):
        delete_in(connection, rejections.c.source, [name])
        rows = [{"source": name, "position": n, **asdict(one)} for n, one in enumerate(rejected)]
        insert_all(connection, rejections, rows)
        count_change(connection)


def drop_sources(store: Store, names: Collection[str]) -> None:
    """Forget files that are gone, and their rejections. Their runs stay."""
    if names:
        with store.write() as connection:
            delete_in(connection, source_files.c.name, names)
            delete_in(connection, rejections.c.source, names)
            count_change(connection)


def list_rejections(store: Store, limit: int | None = None) -> list[Rejection]:
    with store.read() as connection:
        return [Rejection(*row) for row in connection.execute(_REJECTIONS.limit(limit))]
