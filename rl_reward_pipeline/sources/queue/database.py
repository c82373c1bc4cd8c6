"""Connecting to the queue's database, with errors that never show its password."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import SourceError, UsageError
from rl_reward_pipeline.core.masking import MASK, mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.sources.queue.settings import QueueSource

_MYSQL = ("mysql", "mariadb")
_MYSQL_DENIED = (1142, 1143)  # for a table, and for a column


@contextmanager
def connect(source: QueueSource, *, writable: bool = False) -> Iterator[sa.Connection]:
    """A connection that is read-only unless `writable`. Any database error is a SourceError."""
    url = _url(source)
    engine = _engine(source, url, writable)
    try:
        with engine.connect() as connection:
            if not writable and url.get_backend_name() == "postgresql":
                connection.execution_options(postgresql_readonly=True)
            if url.get_backend_name() in _MYSQL:
                _prepare_mysql(connection, writable)
            yield connection
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        if url.password:
            cause = cause.replace(url.password, MASK)
        doing = "write to" if writable else "read"
        message = f"Cannot {doing} {source.name}: {shorten(mask(cause), 300).rstrip('.')}."
        raise SourceError(message) from None
    finally:
        engine.dispose()


def is_denied(error: sa.exc.DBAPIError) -> bool:
    """Whether the role lacks a grant. MySQL's drivers class that with a lost connection."""
    code = next(iter(getattr(error.orig, "args", ())), None)
    return isinstance(error, sa.exc.ProgrammingError) or code in _MYSQL_DENIED


def _prepare_mysql(connection: sa.Connection, writable: bool) -> None:
    """MySQL converts a TIMESTAMP to and from the session's zone, and sends no zone with it."""
    connection.exec_driver_sql("SET time_zone = '+00:00'")
    if not writable:
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    connection.commit()


def split_name(table: str) -> tuple[str, str | None]:
    """The name and schema of `name` or `schema.name`."""
    schema, _, name = table.rpartition(".")
    return name, schema or None


def find_table(connection: sa.Connection, table: str) -> sa.TableClause | None:
    """The table with its columns under lower-case keys, or None if there is none.

    The columns are left untyped, so that one row's broken JSON or date cannot fail a whole query.
    """
    name, schema = split_name(table)
    try:
        found = sa.inspect(connection).get_columns(name, schema)
    except sa.exc.NoSuchTableError:
        return None
    columns = (sa.Column[Any](column["name"], key=column["name"].lower()) for column in found)
    return sa.Table(name, sa.MetaData(), *columns, schema=schema)


def _url(source: QueueSource) -> sa.URL:
    try:
        url = sa.make_url(source.url.strip())
    except (sa.exc.ArgumentError, ValueError):
        example = "postgresql://reader@host/database or sqlite:///queue.db"
        raise UsageError(f"A source's url is not a database URL such as {example}.") from None
    if "@" in (url.host or ""):
        raise UsageError(f"Write the @ in the password of {source.name} as %40.")
    if source.password_env:
        if source.password_env not in os.environ:
            raise UsageError(f"Set {source.password_env} to the password of {source.name}.")
        url = url.set(password=os.environ[source.password_env])
    if url.drivername in ("postgres", "postgresql"):
        # SQLAlchemy's own default differs between its versions.
        driver = "psycopg2" if find_spec("psycopg2") else "psycopg"
        url = url.set(drivername=f"postgresql+{driver}")
    return url


def _engine(source: QueueSource, url: sa.URL, writable: bool) -> sa.Engine:
    backend = url.get_backend_name()
    arguments: dict[str, int] = {}
    if backend == "sqlite":
        url, arguments = _sqlite_url(source, url, writable), {"timeout": source.timeout_seconds}
    elif backend in _MYSQL or "psycopg" in url.drivername:
        arguments = {"connect_timeout": source.timeout_seconds}
    try:
        engine = sa.create_engine(url, connect_args=arguments, poolclass=sa.NullPool)
    except (ImportError, sa.exc.ArgumentError) as error:
        fix = 'pip install "rl-reward-pipeline[postgres]"' if backend == "postgresql" else error
        raise UsageError(f"No database driver is installed for {source.name}: {fix}") from None
    if backend == "sqlite":
        sa.event.listen(engine, "connect", _tolerate_bad_text)
    return engine


def _sqlite_url(source: QueueSource, url: sa.URL, writable: bool) -> sa.URL:
    """A URL that can never create the file."""
    path = source.root / os.path.expanduser((url.database or "").removeprefix("file:"))
    if not path.is_file():
        raise SourceError(f"Cannot read {source.name}: there is no file {path}.")
    query = {"mode": "rw" if writable else "ro", "uri": "true"}
    return sa.URL.create(url.drivername, database=f"file:{quote(str(path))}", query=query)


def _tolerate_bad_text(connection: Any, record: object) -> None:
    connection.text_factory = lambda data: data.decode(errors="replace")
