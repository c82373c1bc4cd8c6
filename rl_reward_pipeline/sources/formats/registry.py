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
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.values import Fields, quoted


class RecordFormat(Protocol):
    """A format in which a record holds whole runs."""

    def recognises(self, record: Any, /) -> bool: ...

    def read(self, record: Any, origin: Origin, /) -> Iterable[Draft | DataError]: ...


class EventFormat(Protocol):
    """A format in which a run is spread over the records of a file."""

    def recognises(self, record: Any, /) -> bool: ...

    def read(self, records: list[Fields], /) -> Iterable[Draft | DataError]: ...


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


def event_format_of(record: Any, origin: Origin) -> EventFormat | None:
    if origin.source.fields and mapped.recognises(record, origin.source.fields):
        return None
    return next((reader for reader in _EVENT_FORMATS if reader.recognises(record)), None)


def read_runs(record: Any, origin: Origin) -> Iterable[Draft | DataError]:
    mapping = origin.source.fields
    if mapping and mapped.recognises(record, mapping):
        return mapped.read(record, mapping)
    for reader in _RECORD_FORMATS:
        if reader.recognises(record):
            return reader.read(record, origin)
    if atif.is_trial_result(record):  # read with its trajectory
        return ()
    if not isinstance(record, dict):
        raise DataError("unknown format: the record is neither an object nor a list of messages")
    fix = "correct the source's fields" if mapping else "map them with the source's fields"
    raise DataError(
        f"unknown format: no messages among the keys {quoted(', '.join(record))}; {fix}"
    )
