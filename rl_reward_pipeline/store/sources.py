"""Which files have been read, and the records that were rejected."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.store.database import Store, chunks, delete_in, insert_all
from rl_reward_pipeline.store.documents import count_change, to_json
from rl_reward_pipeline.store.schema import rejections, sightings, source_files

_FILES = sa.select(*source_files.c["name", "fingerprint", "source"])
_decode_notes = msgspec.json.Decoder(FileNotes).decode
_REJECTIONS = sa.select(
    rejections.c.origin, rejections.c.line, rejections.c.cause, rejections.c.excerpt
).order_by(rejections.c.source, rejections.c.position)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A log file or a queue."""

    name: str
    fingerprint: str = ""
    source: str | None = None
    notes: FileNotes = field(default_factory=FileNotes)


def fingerprints(store: Store) -> dict[str, str]:
    with store.read() as connection:
        return {row.name: row.fingerprint for row in connection.execute(_FILES)}


def files_of(store: Store, sources: Collection[str]) -> set[str]:
    """The files of these sources, and any whose source an earlier release did not note."""
    with store.read() as connection:
        return {row.name for row in connection.execute(_FILES) if row.source in (None, *sources)}


def file_notes(connection: sa.Connection, source: str) -> dict[str, FileNotes]:
    rows = connection.execute(sa.select(source_files).where(source_files.c.source == source))
    return {row.name: _decode_notes(row.notes) for row in rows}


def drop_mentions(connection: sa.Connection, names: Collection[str]) -> None:
    """A rejected record's excerpt may hold an agent's name, and a note may quote it as a role."""
    for name in names:
        own = rejections.update().where(rejections.c.excerpt.contains(name, autoescape=True))
        connection.execute(own.values(excerpt=""))
    quoting = sa.select(source_files).where(source_files.c.notes.contains('\\"', autoescape=True))
    for row in connection.execute(quoting).all():
        notes = to_json(_decode_notes(row.notes).without(names))
        own = source_files.update().where(source_files.c.name == row.name)
        connection.execute(own.values(notes=notes))


def reopen_files(store: Store, names: Collection[str]) -> None:
    """These files have changed or gone, so what they held is no longer known to be there."""
    if not names:
        return
    with store.write() as connection:
        for chunk in chunks(names):
            files = source_files.update().where(source_files.c.name.in_(chunk))
            connection.execute(files.values(fingerprint=""))
            held = sightings.update().where(sightings.c.file.in_(chunk))
            connection.execute(held.values(current=False))


def finish_source(
    store: Store, connection: sa.Connection, file: SourceFile, rejected: Sequence[Rejection]
) -> None:
    """Note that a file or queue was read to its end. Its earlier rejections are replaced."""
    name = file.name
    row = {"name": name, "fingerprint": file.fingerprint, "source": file.source}
    store.upsert(connection, source_files, [row | {"notes": to_json(file.notes)}])
    if rejections_of(connection, name) != list(rejected):
        delete_in(connection, rejections.c.source, [name])
        rows = [{"source": name, "position": n, **asdict(one)} for n, one in enumerate(rejected)]
        insert_all(connection, rejections, rows)
        count_change(connection)


def rejections_of(connection: sa.Connection, name: str) -> list[Rejection]:
    rows = connection.execute(_REJECTIONS.where(rejections.c.source == name))
    return [Rejection(*row) for row in rows]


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
