"""Sums kept by day. A day's are worked out again only when its count in `days` has risen.

Reading them never writes, and is always true: days whose kept sums are behind are added up anew.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Generic, Protocol

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.sums import Sums, merged
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import day_sums, trajectories
from rl_reward_pipeline.store.staleness import Days

SUMS_VERSION = 1
WORTH_SPREADING = 8  # days
_ROWS_AT_A_TIME = 2000
_EVERY_DAY = Days()


@dataclass(frozen=True)
class Measure(Generic[Sums]):
    """Something that is summed by day."""

    name: str
    shape: type[Sums]
    add_up: Callable[[sa.Connection, Mapping[date, Sums]], None]  # fills these days' empty sums
    settings: str = ""  # a hash of whatever else the sums depend on

    @property
    def key(self) -> str:
        return digest(SUMS_VERSION, self.settings)


class Helpers(Protocol):
    """Other processes. Sums are not worth starting any, so only those that are there help."""

    @property
    def started(self) -> int: ...

    def map(
        self, jobs: Iterable[tuple[Any, Callable[[], Any]]], *, spread: bool
    ) -> Iterator[tuple[Any, Any]]: ...


def by_day(
    connection: sa.Connection, measure: Measure[Sums], days: Container[date] = _EVERY_DAY
) -> dict[date, Sums]:
    """In order of day. A day that once had runs stays, with empty sums."""
    current, behind = _states(connection, measure, days)
    own = day_sums.c.name == measure.name, _among(day_sums.c.day, current)
    decode = msgspec.msgpack.Decoder(measure.shape).decode
    kept = connection.execute(sa.select(*day_sums.c["day", "body"]).where(*own))
    found = {day: decode(body) for day, body in kept} | _added_up(connection, measure, behind)
    return {day: found[day] for day in sorted(found)}


def overall(connection: sa.Connection, measure: Measure[Sums]) -> Sums:
    return merged(measure.shape, by_day(connection, measure).values())


def keep_sums(
    store: Store,
    measure: Measure[Any],
    days: Container[date] = _EVERY_DAY,
    helpers: Helpers | None = None,
) -> None:
    """Bring the kept sums up to date. No run can change or be forgotten meanwhile.

    `helpers` are for a measure that only reads.
    """
    with store.read() as connection:
        _, behind = _states(connection, measure, days)
    if not behind or store.read_only:
        return
    with store.write() as connection:
        _, behind = _states(connection, measure, days)
        if helpers and helpers.started and len(behind) >= WORTH_SPREADING:
            found = _spread(store, measure, sorted(behind), helpers)
        else:
            found = _encoded(connection, measure, behind)
        names = {"name": measure.name, "key": measure.key}
        rows = [names | {"day": day, "changes": behind[day], "body": found[day]} for day in behind]
        store.upsert(connection, day_sums, rows)


def on_days(days: Collection[date], runs: sa.FromClause = trajectories) -> sa.ColumnElement[bool]:
    return _among(runs.c.day, days)


def streamed(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Any]:
    """Its rows, a few in memory at a time."""
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_A_TIME)) as rows:
        for batch in rows.partitions():
            yield from batch


def _among(column: sa.ColumnElement[date], days: Collection[date]) -> sa.ColumnElement[bool]:
    # Written into the statement, since there is a limit on parameters.
    return column.in_(sa.bindparam(None, sorted(days), sa.Date, literal_execute=True))


def _states(
    connection: sa.Connection, measure: Measure[Any], days: Container[date]
) -> tuple[list[date], dict[date, int]]:
    """The days whose kept sums are current; and the others, with their counts of changes."""
    counted, kept = schema.days.c, day_sums.c
    same = sa.and_(
        kept.name == measure.name,
        kept.day == counted.day,
        kept.changes == counted.changes,
        kept.key == measure.key,
    )
    query = sa.select(counted.day, counted.changes, kept.name).outerjoin(day_sums, same)
    rows = [row for row in connection.execute(query) if row.day in days]
    return [row.day for row in rows if row.name], {r.day: r.changes for r in rows if not r.name}


def _spread(
    store: Store, measure: Measure[Any], days: list[date], helpers: Helpers
) -> dict[date, bytes]:
    """Neighbouring days go together, since they share tasks and pages."""
    size = -(-len(days) // helpers.started)
    shares = (days[start : start + size] for start in range(0, len(days), size))
    jobs = ((None, partial(_read_encoded, store, measure, share)) for share in shares)
    return {day: body for _, found in helpers.map(jobs, spread=True) for day, body in found.items()}


def _read_encoded(store: Store, measure: Measure[Any], days: list[date]) -> dict[date, bytes]:
    with store.read() as connection:
        return _encoded(connection, measure, days)


def _encoded(
    connection: sa.Connection, measure: Measure[Any], days: Collection[date]
) -> dict[date, bytes]:
    found = _added_up(connection, measure, days)
    return {day: msgspec.msgpack.encode(sums) for day, sums in found.items()}


def _added_up(
    connection: sa.Connection, measure: Measure[Sums], days: Collection[date]
) -> dict[date, Sums]:
    found = {day: measure.shape() for day in days}
    if found:
        measure.add_up(connection, found)
    return found
