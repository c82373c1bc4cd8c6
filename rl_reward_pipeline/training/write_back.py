"""Writing rewards into the tables that the queue's own systems read.

The executor skips any step whose row says `execution_result = 'success'`, so that column and the
executor's others are never written.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import StepRow
from rl_reward_pipeline.model.exploration import ExplorationEntry
from rl_reward_pipeline.sources.queue.database import connect, split_name
from rl_reward_pipeline.sources.queue.rows import whole_number
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.training.settings import WriteBackSettings

Values = dict[str, Any]

_REWARD_COLUMNS = {
    "implicit_reward": "FLOAT",
    "verified_outcome": "VARCHAR(20)",
    "retry_decision": "VARCHAR(20)",
}
_KEY = ("task_id", "step_number")
_STEP_TYPES = {
    "bash": "bash",
    "sql": "sql",
    "file_write": "file",
    "search_replace": "search_replace",
}
_OUTCOMES = {"ok": "success", "failed": "failed", "not_reached": "skipped", "unknown": "unknown"}
_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class WriteBack:
    """What was written, or in a dry run what would be."""

    queue: str
    table: str
    dry_run: bool
    inserted: int = 0
    updated: int = 0
    logged: int = 0  # exploration bonuses
    needed_sql: str | None = None  # set if nothing can be written until someone runs it
    error: str | None = None

    def describe(self) -> str:
        if self.error:
            return self.error
        place = f"{self.table} in {self.queue}"
        if self.needed_sql:
            return f"Nothing was written: {place} needs this first: {self.needed_sql}"
        start = "Dry run: would write" if self.dry_run else "Wrote"
        line = (
            f"{start} {counted(self.inserted, 'new row')} and {self.updated:,} changed to {place}"
        )
        if self.logged:
            line += f", and {counted(self.logged, 'exploration bonus', 'exploration bonuses')}"
        return f"{line}."


def write_rewards(
    source: QueueSource,
    settings: WriteBackSettings,
    tasks: dict[int, Sequence[StepRow]],
    bonuses: Sequence[ExplorationEntry] = (),
) -> WriteBack:
    """Bring the tables in line with each task's latest steps, in one transaction."""
    if settings.url:
        source = source.model_copy(update=settings.model_dump(include={"url", "password_env"}))
    heading = source.name, settings.table, settings.dry_run
    with connect(source, writable=not settings.dry_run) as connection, connection.begin():
        table = _reflect(connection, settings.table)
        if table is None or not _REWARD_COLUMNS.keys() <= set(table.c.keys()):
            return WriteBack(*heading, needed_sql=_needed_sql(connection, settings.table, table))
        _require(table, source, *_KEY)
        new, changed = _step_changes(connection, table, tasks)
        inserts = [(table, new)]
        if settings.exploration_table:
            inserts.append(_unlogged(connection, source, settings.exploration_table, bonuses))
        if not settings.dry_run:
            _update(connection, table, changed)
            for target, rows in inserts:
                if rows:
                    connection.execute(target.insert(), rows)
    return WriteBack(*heading, len(new), len(changed), sum(len(rows) for _, rows in inserts[1:]))


def _reflect(connection: sa.Connection, table: str) -> sa.Table | None:
    name, schema = split_name(table)
    try:
        return sa.Table(
            name, sa.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False
        )
    except sa.exc.NoSuchTableError:
        return None


def _require(table: sa.Table, source: QueueSource, *columns: str) -> None:
    if missing := [name for name in columns if name not in table.c]:
        raise SourceError(
            f"Cannot write to {source.name}: {table.name} has no column {missing[0]}."
        )


def _needed_sql(connection: sa.Connection, name: str, table: sa.Table | None) -> str:
    quote = connection.dialect.identifier_preparer.quote
    quoted = ".".join(quote(part) for part in reversed(split_name(name)) if part)
    missing = [
        f"{c} {kind}" for c, kind in _REWARD_COLUMNS.items() if table is None or c not in table.c
    ]
    if table is not None:
        return " ".join(f"ALTER TABLE {quoted} ADD COLUMN {column};" for column in missing)
    return (
        f"CREATE TABLE {quoted} (task_id INTEGER NOT NULL, step_number INTEGER NOT NULL, "
        f"step_type VARCHAR(30), target_file VARCHAR(500), {', '.join(missing)}, "
        "created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, UNIQUE (task_id, step_number));"
    )


def _step_changes(
    connection: sa.Connection, table: sa.Table, tasks: dict[int, Sequence[StepRow]]
) -> tuple[list[Values], list[Values]]:
    """The rows to insert and the rows to update."""
    wanted: dict[tuple[int | None, int | None], Values] = {
        (task_id, row.step_index): _fitted(table, _step_values(task_id, row))
        for task_id, rows in tasks.items()
        for row in rows
        if row.kind in _STEP_TYPES
    }
    described = [name for name in ("step_type", "target_file") if name in table.c]
    compared = [*described, *_REWARD_COLUMNS]
    read = [name for name in (*_KEY, *compared, "execution_result") if name in table.c]
    changed, found = [], set()
    for stored in connection.execute(sa.select(*(table.c[name] for name in read))).mappings():
        key = whole_number(stored["task_id"]), whole_number(stored["step_number"])
        if key[0] not in tasks:
            continue
        found.add(key)
        old = _fitted(table, {name: stored[name] for name in compared})
        # A step that the latest attempt lacks keeps its row, which may be the executor's.
        values = wanted.get(key, dict.fromkeys(_REWARD_COLUMNS))
        kept = described if stored.get("execution_result") is not None else []
        values = {name: value for name, value in values.items() if name not in (*kept, *_KEY)}
        if old | values != old:
            changed.append(old | values | {name: stored[name] for name in _KEY})
    stamps = [name for name in ("created_at", "updated_at") if name in table.c]
    now = _fitted(
        table, {n: datetime.now(UTC) for n in stamps if table.c[n].server_default is None}
    )
    return [values | now for key, values in wanted.items() if key not in found], changed


def _step_values(task_id: int, row: StepRow) -> Values:
    return {
        "task_id": task_id,
        "step_number": row.step_index,
        "step_type": _STEP_TYPES[row.kind],
        "target_file": row.target,
        "implicit_reward": row.reward,
        "verified_outcome": _OUTCOMES[row.status],
        "retry_decision": row.retry,
    }


def _update(connection: sa.Connection, table: sa.Table, rows: list[Values]) -> None:
    if not rows:
        return
    statement = table.update().where(
        table.c.task_id == sa.bindparam("task"), table.c.step_number == sa.bindparam("step")
    )
    now = _fitted(table, {"updated_at": datetime.now(UTC)})
    keyed = [
        {"task": row.pop("task_id"), "step": row.pop("step_number")} | row | now for row in rows
    ]
    connection.execute(statement, keyed)


def _unlogged(
    connection: sa.Connection, source: QueueSource, name: str, bonuses: Iterable[ExplorationEntry]
) -> tuple[sa.Table, list[Values]]:
    """The log has no task id, so a run counts as logged by its agent and the time that it ended."""
    table = _reflect(connection, name)
    if table is None:
        raise SourceError(f"Cannot write to {source.name}: it has no table {name}.")
    key = ("jr_type", "created_at")
    _require(table, source, *key)
    found = connection.execute(sa.select(*(table.c[column] for column in key))).mappings()
    logged = Counter(tuple(_fitted(table, dict(row)).values()) for row in found)

    def claim(bonus: ExplorationEntry, shift: timedelta) -> bool:
        moment = bonus.created_at and bonus.created_at + shift
        identity = tuple(_fitted(table, {"jr_type": bonus.jr_type, "created_at": moment}).values())
        logged[identity] -= 1
        return logged[identity] >= 0

    # We cut a time to its column's precision. Format 1 left that to the database, which rounds.
    half = timedelta(microseconds=_time_unit(table.c.created_at.type) // 2)
    unmatched = [bonus for bonus in bonuses if not claim(bonus, timedelta())]
    return table, [_fitted(table, asdict(bonus)) for bonus in unmatched if not claim(bonus, half)]


def _fitted(table: sa.Table, values: Values) -> Values:
    """The values that the table has columns for, as those columns would give them back."""
    return {
        name: _fit(value, table.c[name].type) for name, value in values.items() if name in table.c
    }


def _fit(value: Any, column: sa.types.TypeEngine[Any]) -> Any:
    if value is None:
        return None
    if isinstance(value, datetime):
        return _fit_time(value.astimezone(UTC) if value.tzinfo else value, column)
    if isinstance(value, int):
        return str(value) if isinstance(column, sa.String) else value
    if isinstance(value, str):
        if isinstance(column, sa.Boolean):
            return value == "success"
        text = value[: getattr(column, "length", None)]
        return text.rstrip(" ") if isinstance(column, sa.CHAR) else text
    if isinstance(value, date):
        return value
    return round(float(value), min(getattr(column, "scale", None) or _DECIMALS, _DECIMALS))


def _fit_time(moment: datetime, column: sa.types.TypeEngine[Any]) -> date | str:
    moment = moment.replace(tzinfo=UTC)
    if isinstance(column, sa.Date):
        return moment.date()
    if not isinstance(column, sa.DateTime):
        return moment.isoformat()[: getattr(column, "length", None)]
    moment -= timedelta(microseconds=moment.microsecond % _time_unit(column))
    return moment if column.timezone else moment.replace(tzinfo=None)


def _time_unit(column: sa.types.TypeEngine[Any]) -> int:
    """In microseconds. Unless they say otherwise, MySQL keeps seconds and PostgreSQL keeps all."""
    digits = (column.fsp or 0) if hasattr(column, "fsp") else getattr(column, "precision", None)
    return 1 if digits is None else int(10 ** max(0, 6 - digits))
