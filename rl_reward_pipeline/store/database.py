"""Opening the store, and its transactions and locks, on SQLite and PostgreSQL."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import StoreError, UsageError
from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.store import schema

_WAIT_SECONDS = 1800  # a writer waits for its turn rather than fail with "database is locked"
_LOCK_POLL_SECONDS = 0.05
_MOST_FREE = 0.25  # of a file's pages
_MANY_ROWS = 100
_KEYS_PER_QUERY = 5000  # well below either database's limit on parameters


class Store:
    """Readers see one snapshot and never wait. The schema is brought up to date on opening."""

    def __init__(self, url: sa.URL, progress: Progress | None = None) -> None:
        self._url, self._progress = url, progress or Progress()
        self.on_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if self.on_sqlite else str(url.set(query={}))
        self._engine = _sqlite_engine(url) if self.on_sqlite else _postgres_engine(url)
        self._copy: TemporaryDirectory[str] | None = None
        if self._revision() != schema.REVISION:
            self._migrate()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process opens the store for itself, once."""
        return _opened, (self._url,)

    def close(self) -> None:
        self._engine.dispose()
        if self._copy:
            self._copy.cleanup()

    @cached_property
    def read_only(self) -> bool:
        """As on a trainer's mount, a replica, or for a role that may only read."""
        if self.on_sqlite:
            return _cannot_write(Path(self.name))
        may_write = sa.func.has_table_privilege(schema.cache.name, "INSERT")
        with self.read() as connection:
            on_replica = connection.scalar(
                sa.select(sa.func.current_setting("transaction_read_only"))
            )
            return on_replica == "on" or not connection.scalar(sa.select(may_write))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            if self.on_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, beside_others: bool = False) -> Iterator[sa.Connection]:
        """One writer at a time. On PostgreSQL, those `beside_others` may overlap each other."""
        with self._connect() as connection:
            if self.on_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                lock = "pg_advisory_xact_lock_shared" if beside_others else "pg_advisory_xact_lock"
                connection.execute(sa.select(getattr(sa.func, lock)(_lock_number("write"))))
            yield connection
            connection.commit()

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Hold a named lock, which is freed if its holder dies. Yields whether it was had."""
        if self.on_sqlite:
            from filelock import FileLock, Timeout

            lock = FileLock(f"{self.name}.{name}.lock")
            with suppress(Timeout):
                lock.acquire(blocking=wait)
            try:
                yield lock.is_locked
            finally:
                lock.release()
        else:
            take = sa.select(sa.func.pg_try_advisory_xact_lock(_lock_number(name)))
            with self._connect() as connection:
                # If the server did the waiting, the driver would not return on Ctrl-C.
                while not (had := bool(connection.scalar(take))) and wait:
                    time.sleep(_LOCK_POLL_SECONDS)
                yield had

    def compact(self) -> None:
        """Give back the space of deleted rows. On SQLite, their text leaves the file with it."""
        with self._connect() as connection:
            if self.on_sqlite:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def give_back_space(self) -> None:
        """Compact a SQLite file that is largely empty, as after an upgrade. It can wait."""
        if not self.on_sqlite:
            return
        with self.read() as connection:
            free, pages = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("freelist_count", "page_count")
            )
        if free > _MOST_FREE * pages:
            self._progress.say("Giving back the store's unused space.")
            try:
                self.compact()
            except StoreError as error:  # it needs room for a copy
                self._progress.warn(f"The store could not be made smaller. {error}")

    def upsert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]
    ) -> None:
        if not rows:
            return
        insert: Any
        if self.on_sqlite:
            from sqlalchemy.dialects import sqlite

            insert = sqlite.insert(table)
        else:
            from sqlalchemy.dialects import postgresql

            insert = postgresql.insert(table)
        statement = insert.on_conflict_do_update(
            index_elements=list(table.primary_key),
            set_={name: insert.excluded[name] for name in rows[0]},
        )
        _execute_for_all(connection, statement, rows)

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise unusable(f"The store at {self.name}", error) from None

    def _revision(self) -> str | None:
        with self.read() as connection:
            if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
                return None
            versions = sa.table(schema.VERSION_TABLE, sa.column("version_num"))
            found: str | None = connection.scalar(sa.select(versions.c.version_num))
            return found

    def _migrate(self) -> None:
        from rl_reward_pipeline.store import migrate

        revision = self._revision()
        if revision is not None and not migrate.is_known(revision):
            raise StoreError(
                f"The store at {self.name} was written by a newer release (format {revision}; "
                f"this one reads up to {schema.REVISION}). It is untouched. Upgrade to open it."
            )
        if self.on_sqlite and self.read_only:
            self._read_from_an_upgraded_copy()
            return
        with self.lock("migration"):
            if self.on_sqlite:
                with self._connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            if self._revision() == schema.REVISION:  # another process has done it meanwhile
                return
            if revision is not None:
                self._progress.say(
                    f"Upgrading the store from format {int(revision)} to {int(schema.REVISION)}. "
                    "If this is stopped, the store stays as it was."
                )
            with self.write() as connection:
                migrate.upgrade(connection, self._progress)
            self.give_back_space()

    def _read_from_an_upgraded_copy(self) -> None:
        self._copy = TemporaryDirectory(prefix="rl-reward-")
        path = Path(self._copy.name, "store.db")
        with self._connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        Store(sqlite_url(path), self._progress).close()
        self._engine = _read_only_engine(path)


@cache
def _opened(url: sa.URL) -> Store:
    return Store(url)


def unusable(what: str, error: Exception) -> StoreError:
    """In the driver's words: SQLAlchemy's would quote the statement's values."""
    original = getattr(error, "orig", error)
    cause = " ".join(str(original).strip().splitlines()[:1])
    if getattr(original, "sqlite_errorname", "").startswith("SQLITE_IOERR"):
        cause += " (the disk may be full)"  # as it is called when a log's index cannot grow
    return StoreError(
        f"{what} cannot be used: {cause}. "
        "What was stored before is kept; mend the cause and run again."
    )


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def store_url(configured: str | None, root: Path, state_dir: Path) -> sa.URL:
    if configured is None:
        return sqlite_url(state_dir / "store.db")
    try:
        url = sa.make_url(configured)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("store.url is not a database URL.") from None
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(database=str(root / url.database))
    if url.get_backend_name() != "postgresql":
        raise UsageError("store.url must name a SQLite file or a PostgreSQL database.")
    # SQLAlchemy 2.1 reads a bare postgresql:// as psycopg 3; our extra, like Dagster, has 2.
    return url.set(drivername="postgresql+psycopg2") if url.drivername == "postgresql" else url


def chunks(keys: Iterable[str]) -> Iterator[list[str]]:
    """Sorted keys, few enough at a time for an IN clause."""
    ordered = sorted(set(keys))
    for start in range(0, len(ordered), _KEYS_PER_QUERY):
        yield ordered[start : start + _KEYS_PER_QUERY]


def select_in(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.ColumnElement[Any],
    keys: Iterable[str],
) -> Iterator[Any]:
    for chunk in chunks(keys):
        yield from connection.execute(query.where(column.in_(chunk))).all()


def in_code_order(connection: sa.Connection, text: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """To be sorted as Python sorts it, whatever the database's language."""
    return text if connection.dialect.name == "sqlite" else text.collate("C")


def delete_in(connection: sa.Connection, column: sa.Column[Any], keys: Iterable[str]) -> None:
    for chunk in chunks(keys):
        connection.execute(sa.delete(column.table).where(column.in_(chunk)))


def insert_all(
    connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]
) -> None:
    if rows:
        _execute_for_all(connection, table.insert(), rows)


def insert_tuples(
    connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Whole rows, in the order of the table's columns. SQLite is handed them as they are."""
    if rows and connection.dialect.name == "sqlite":
        connection.exec_driver_sql(str(table.insert().compile(connection)), list(rows))
    else:
        names = table.c.keys()
        insert_all(connection, table, [dict(zip(names, row, strict=True)) for row in rows])


def _execute_for_all(
    connection: sa.Connection, statement: sa.Insert, rows: Sequence[Mapping[str, Any]]
) -> None:
    """SQLAlchemy takes longer over a row than SQLite does, so many rows go straight to it."""
    if connection.dialect.name != "sqlite" or len(rows) < _MANY_ROWS:
        connection.execute(statement, rows)
        return
    compiled: Any = statement.compile(connection, column_keys=list(rows[0]))
    columns = []
    for name in compiled.positiontup:
        values, kind = map(itemgetter(name), rows), statement.table.c[name].type
        is_plain = isinstance(kind, sa.Text | sa.Integer | sa.Double | sa.Boolean | sa.LargeBinary)
        convert = kind.dialect_impl(connection.dialect).bind_processor(connection.dialect)
        columns.append(values if is_plain or not convert else map(convert, values))
    connection.exec_driver_sql(str(compiled), list(zip(*columns, strict=True)))


def _lock_number(name: str) -> int:
    return bucket(name, 2**62, "rl_reward lock")


def _cannot_write(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def _read_only_engine(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        # A reader needs the write-ahead log's files, and cannot make them here. While there are
        # none, nobody is writing. Each read connects anew, so it sees a writer that came since.
        options = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
        return sqlite3.connect(
            f"{path.absolute().as_uri()}?{options}", uri=True, isolation_level=None
        )

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    path = Path(str(url.database))
    if _cannot_write(path):
        return _read_only_engine(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # With no isolation level the driver leaves BEGIN to us, so migrations are atomic too.
    engine = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def tune(driver_connection: Any, _record: object) -> None:
        driver_connection.execute("PRAGMA synchronous = NORMAL")
        driver_connection.execute("PRAGMA cache_size = -65536")
        # Some builds overwrite every page that is freed. Forgetting compacts the file instead.
        driver_connection.execute("PRAGMA secure_delete = FAST")
        # Batches share index pages, which each checkpoint would copy and sync again.
        driver_connection.execute("PRAGMA wal_autocheckpoint = 16384")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    except (ImportError, sa.exc.NoSuchModuleError):
        raise UsageError(
            "A PostgreSQL store needs its driver: pip install '.[postgres]' in the checkout."
        ) from None
