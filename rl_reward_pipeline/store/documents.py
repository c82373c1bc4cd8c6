"""Small named results (an evaluation, the last run), each with the key it was made from."""

from typing import TypeVar

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import changes, documents

T = TypeVar("T")


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def save_document(store: Store, name: str, value: object, key: str = "") -> None:
    with store.write(beside_others=True) as connection:
        store.upsert(connection, documents, [{"name": name, "key": key, "body": to_json(value)}])


def load_document(store: Store, name: str, shape: type[T], key: str | None = None) -> T | None:
    """The document, or None if there is none or it was made from something other than `key`."""
    query = sa.select(documents.c.body).where(documents.c.name == name)
    with store.read() as connection:
        body = connection.scalar(query if key is None else query.where(documents.c.key == key))
    return None if body is None else msgspec.json.decode(body, type=shape)


def change_count(store: Store) -> int:
    """While this stays the same, nothing derived from the store needs making again."""
    with store.read() as connection:
        return int(connection.execute(sa.select(changes.c["count"])).scalar_one())


def count_change(connection: sa.Connection) -> None:
    connection.execute(changes.update().values(count=changes.c["count"] + 1))
