"""Keeping Dagster's SQLite files open while a command executes its runs.

For each event Dagster makes an engine, opens the file, compiles the statement, and checkpoints on
closing; for each run it loads all its migrations twice. That is most of a small night. The files
stay just as Dagster reads them, and any other kind of storage is left alone.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy as sa

_INDEX = "index"  # the events of all runs that are about assets
_WAIT_SECONDS = 30  # as Dagster does


@contextmanager
def keeping_connections(instance: dg.DagsterInstance) -> Iterator[None]:
    events: Any = instance.event_log_storage
    if not hasattr(events, "path_for_shard"):
        yield
        return
    index, own_connection = Path(events.path_for_shard(_INDEX)), events.run_connection
    with ExitStack() as stack:
        engines = {_INDEX: stack.enter_context(_engine(index))}

        def connection(run_id: str = _INDEX) -> AbstractContextManager[sa.Connection]:
            if run_id not in engines:
                if (file := Path(events.path_for_shard(run_id))).exists():
                    return own_connection(run_id)  # type: ignore[no-any-return]
                _copy_schema(index, file)
                engines[run_id] = stack.enter_context(_engine(file))
            return engines[run_id].begin()

        events.run_connection = events.index_connection = connection
        try:
            yield
        finally:
            del events.run_connection, events.index_connection


@contextmanager
def _engine(file: Path) -> Iterator[sa.Engine]:
    url = sa.URL.create("sqlite", database=str(file))
    engine = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS})
    sa.event.listen(engine, "connect", lambda own, _: own.execute("PRAGMA synchronous = NORMAL"))
    try:
        yield engine
    finally:
        engine.dispose()


def _copy_schema(index: Path, file: Path) -> None:
    """A run's file has the index's tables, nearly all empty, so small pages make it far smaller."""
    with closing(sqlite3.connect(index, timeout=_WAIT_SECONDS)) as source:
        tables = source.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'")
        statements = [sql for (sql,) in tables]
        revisions = source.execute("SELECT version_num FROM alembic_version").fetchall()
    partial = file.with_suffix(".new")
    with closing(sqlite3.connect(partial)) as made:
        made.executescript(";".join(["PRAGMA page_size = 1024", "BEGIN", *statements]))
        made.executemany("INSERT INTO alembic_version VALUES (?)", revisions)
        made.commit()
        made.execute("PRAGMA journal_mode = WAL")
    partial.replace(file)
