"""What each logged run is known by, and which files hold it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.sources.account import Tally
from rl_reward_pipeline.sources.claims import Claim
from rl_reward_pipeline.sources.identity import Entry, Identities, KnownRun, Sighting
from rl_reward_pipeline.store.database import Store, chunks, delete_in, select_in
from rl_reward_pipeline.store.encoded_runs import decode_trajectory
from rl_reward_pipeline.store.schema import (
    bodies,
    identities,
    sightings,
    source_files,
    trajectories,
)
from rl_reward_pipeline.store.trajectories import delete_runs

_LOGGED = ~trajectories.c.scripted
_HELD = sa.exists().where(sightings.c.key == identities.c.key, sightings.c.current)
_BODIES_AT_ONCE = 200

_Batches = Iterator[list[tuple[Trajectory, str, float]]]
"""Runs, each with the file that it was stored from, and when."""


def recall(
    connection: sa.Connection, entries: Sequence[Entry], more_keys: Iterable[str] = ()
) -> Identities:
    """The known runs that these records could be."""
    keys = [*(entry.key for entry in entries), *more_keys]
    names = (entry.claim.name for entry in entries)
    rows = {
        row.key: row
        for column, wanted in ((identities.c.key, keys), (identities.c.name, names))
        for row in select_in(connection, sa.select(identities), column, wanted)
    }
    seen = select_in(connection, sa.select(sightings), sightings.c.key, rows)
    known = Identities()
    known.recall(map(_known_run, rows.values()), (Sighting(*row) for row in seen))
    return known


def remember(store: Store, connection: sa.Connection, known: Identities) -> None:
    save_identities(store, connection, [known.runs[key] for key in sorted(known.changed)])
    rows = [
        {"file": one.file, "version": one.version, "key": one.key, "current": True}
        for one in known.sighted.values()
    ]
    store.upsert(connection, sightings, rows)


def save_identities(store: Store, connection: sa.Connection, runs: Iterable[KnownRun]) -> None:
    store.upsert(connection, identities, [_row(run) for run in runs])


def close_reading(store: Store) -> None:
    """Every changed file has been read, so what was not seen again is gone."""
    holders = sa.select(sa.func.count()).where(sightings.c.key == identities.c.key)
    settled = identities.c.clash == "replaced", holders.scalar_subquery() < 2
    with store.write() as connection:
        connection.execute(sightings.delete().where(~sightings.c.current))
        connection.execute(identities.update().where(*settled).values(clash=""))


def forget_identities(connection: sa.Connection, run_ids: Collection[str]) -> None:
    for keys in chunks(map(digest, run_ids)):
        own = identities.update().where(identities.c.key.in_(keys))
        connection.execute(own.values(id=None, task_id=None, outcome_field=""))


def has_logged_runs(store: Store) -> bool:
    with store.read() as connection:
        return connection.scalar(sa.select(trajectories.c.id).where(_LOGGED).limit(1)) is not None


def runs_without_identity(store: Store) -> _Batches:
    """Batches of the logged runs that format 1 stored."""
    known = sa.select(identities.c.id).where(identities.c.id.is_not(None))
    return _stored_runs(store, sa.select(trajectories.c.id).where(_LOGGED).except_(known))


def runs_in_no_file(store: Store) -> _Batches:
    """Batches of the logged runs that no file is known to hold."""
    return _stored_runs(store, sa.select(identities.c.id).where(identities.c.id != "", ~_HELD))


def runs_in_files(store: Store) -> _Batches:
    return _stored_runs(store, sa.select(identities.c.id).where(identities.c.id != "", _HELD))


def drop_runs(store: Store, run_ids: Collection[str]) -> None:
    """Unlike forgetting, this keeps nothing out."""
    with store.write() as connection:
        delete_runs(store, connection, run_ids)
        delete_in(connection, identities.c.key, map(digest, run_ids))


def log_tallies(connection: sa.Connection, source: str) -> list[Tally]:
    """The runs that a source's files hold, each once."""
    own = source_files.c.source == source
    keys = sa.select(sightings.c.key).join(source_files, source_files.c.name == sightings.c.file)
    counts = sa.select(sa.func.count().filter(own), sa.func.count()).select_from(source_files)
    own_files, all_files = connection.execute(counts).one()
    held: sa.ColumnElement[bool]
    if 2 * own_files > all_files:  # going through all runs in order beats looking most of them up
        held = keys.where(own, sightings.c.key == identities.c.key).exists()
    else:
        held = identities.c.key.in_(keys.where(own))
    query = _tallies(identities.c.outcome_field, identities.c.clash).select_from(
        identities.outerjoin(trajectories, trajectories.c.id == identities.c.id)
    )
    return [_tally(*row) for row in connection.execute(query.where(held))]


def queue_tallies(connection: sa.Connection, source: str) -> list[Tally]:
    rows = connection.execute(_tallies().where(trajectories.c.source == source))
    return [_tally("the rows' status and result", "", *row) for row in rows]


def _tallies(*alike: sa.Column[Any]) -> sa.Select[*tuple[Any, ...]]:
    runs, total = trajectories.c, sa.func.sum
    kinds = (*alike, runs.format, runs.outcome.is_not(None))
    return sa.select(
        *kinds,
        sa.func.count(),
        sa.func.coalesce(total(runs.step_count), 0),
        total(sa.case((sa.and_(runs.step_count == 0, _LOGGED), 1), else_=0)),
        sa.func.min(runs.outcome),
        sa.func.max(runs.outcome),
        sa.func.min(runs.id),
    ).group_by(*kinds)


def _tally(field: str, clash: str, run_format: str | None, graded: int, *sums: Any) -> Tally:
    return Tally(run_format, field, bool(graded), clash, *sums)


def _stored_runs(store: Store, ids: sa.Executable) -> _Batches:
    query = sa.select(bodies.c.body, *trajectories.c["source", "changed_at"]).join_from(
        trajectories, bodies, bodies.c.trajectory_id == trajectories.c.id
    )
    with store.read() as connection:
        wanted = sorted(connection.scalars(ids))
    for start in range(0, len(wanted), _BODIES_AT_ONCE):
        with store.read() as connection:
            own = wanted[start : start + _BODIES_AT_ONCE]
            rows = list(select_in(connection, query, trajectories.c.id, own))
        yield [(decode_trajectory(row.body), row.source, row.changed_at) for row in rows]


def _known_run(row: Any) -> KnownRun:
    claim = Claim(row.name, row.mark, row.trail, row.version)
    return KnownRun(
        row.key, row.id, row.task_id, claim, row.finished, row.outcome, row.outcome_field, row.clash
    )


def _row(run: KnownRun) -> dict[str, Any]:
    return {
        "key": run.key,
        "id": run.id,
        "task_id": run.task_id,
        "name": run.claim.name,
        "mark": run.claim.mark,
        "trail": run.claim.trail,
        "version": run.claim.version,
        "finished": run.finished,
        "outcome": run.outcome,
        "outcome_field": run.outcome_field,
        "clash": run.clash,
    }
