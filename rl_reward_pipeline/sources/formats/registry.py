"""Which reader a file or a record goes to."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats import (
    anthropic,
    art,
    atif,
    claude_code,
    inspect_log,
    mapped,
    mini_swe_agent,
    native,
    nemo_gym,
    openai_chat,
    otel,
    swe_agent,
)
from rl_reward_pipeline.sources.formats.plugin import LogFormat, plugins_of
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.values import Fields, quoted


class RecordFormat(Protocol):
    """A format in which a record holds whole runs."""

    name: str
    version: int

    def recognises(self, record: Any, /) -> bool: ...

    def read(self, record: Any, origin: Origin, /) -> Iterable[Draft | DataError]: ...


class EventFormat(Protocol):
    """A format in which a run is spread over the records of a file."""

    name: str
    version: int

    def recognises(self, record: Any, /) -> bool: ...

    def read(self, records: list[Fields], origin: Origin, /) -> Iterable[Draft | DataError]: ...


# The most particular first: several of them also have a list of messages.
_RECORD_FORMATS: tuple[RecordFormat, ...] = (
    nemo_gym,
    atif,
    inspect_log,
    art,
    mini_swe_agent,
    anthropic,
    native,
    swe_agent,
    openai_chat,
)
_EVENT_FORMATS: tuple[EventFormat, ...] = (claude_code, otel)
_CONTAINERS = {b"PAR1": art.parquet_records, b"PK\x03\x04": inspect_log.archive_records}


def records_of(path: Path) -> Iterator[Record | BadRecord]:
    with path.open("rb") as file:
        magic = file.read(4)
    return _CONTAINERS.get(magic, read_records)(path)


def companions(paths: list[Path]) -> dict[Path, list[Path]]:
    """By name alone, the files that may be read with each."""
    return atif.companions(paths)


class Readers:
    """A source's formats, in the order asked: its mapping, outside formats, then our own."""

    def __init__(self, source: LogSource, given: Iterable[LogFormat | type[LogFormat]]) -> None:
        self._mapping = source.fields
        plugins = plugins_of(source, given)
        every: list[RecordFormat | EventFormat] = [*plugins, *_RECORD_FORMATS, *_EVENT_FORMATS]
        self.versions = [(reader.name, str(reader.version)) for reader in every]
        self._first: list[RecordFormat] = [*plugins]
        if source.fields:
            self._first.insert(0, mapped.Mapped(source.fields))

    def event_format_of(self, record: Any) -> EventFormat | None:
        found = next((reader for reader in _EVENT_FORMATS if reader.recognises(record)), None)
        return None if found and any(one.recognises(record) for one in self._first) else found

    def read(self, record: Any, origin: Origin) -> Iterable[Draft | DataError]:
        for reader in (*self._first, *_RECORD_FORMATS):
            if reader.recognises(record):
                return reader.read(record, origin)
        if atif.is_trial_result(record):  # read with its trajectory
            return ()
        if not isinstance(record, dict):
            raise DataError(
                "unknown format: the record is neither an object nor a list of messages"
            )
        fix = "correct" if self._mapping else "map them with"
        raise DataError(
            f"unknown format: no messages among the keys {quoted(', '.join(record))}; "
            f"{fix} the source's fields"
        )
