"""Which reader a file or a record goes to."""

from collections.abc import Container, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats import (
    anthropic,
    art,
    atif,
    claude_code,
    claude_files,
    codex,
    gemini_cli,
    gemini_stream,
    harbor,
    inspect_log,
    langfuse,
    langsmith,
    mapped,
    message_lines,
    mini_swe_agent,
    native,
    nebius,
    nemo_gym,
    openai_chat,
    otel,
    parquet,
    swe_agent,
    tau2,
    unknown,
    verifiers,
    verifiers_traces,
    verl,
    wrapped,
)
from rl_reward_pipeline.sources.formats.plugin import LogFormat, plugins_of
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.sources.values import Fields, objects_in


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
    tau2,
    verifiers,
    verifiers_traces,
    verl,
    anthropic,
    native,
    swe_agent,
    nebius,
    openai_chat,
)
_EVENT_FORMATS: tuple[EventFormat, ...] = (
    gemini_cli,
    gemini_stream,
    codex,
    langsmith,
    langfuse,
    claude_code,
    otel,
    message_lines,
)
_CONTAINERS = {b"PAR1": parquet.records, b"PK\x03\x04": inspect_log.archive_records}


def records_of(path: Path) -> Iterator[Record | BadRecord]:
    return _CONTAINERS.get(_magic(path), read_records)(path)


def is_container(path: Path) -> bool:
    return _magic(path) in _CONTAINERS


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def companions(paths: list[Path]) -> dict[Path, list[Path]]:
    """The files that may be read with each."""
    documents, sessions = atif.companions(paths), claude_files.companions(paths)
    return {
        path: [
            *documents.get(path, ()),
            *sessions.get(path, ()),
            *message_lines.companions(path),
        ]
        for path in paths
    }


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

    def event_format_of(self, record: Any, seen: Container[EventFormat] = ()) -> EventFormat | None:
        """`seen` are the formats of the file's earlier events."""
        if gemini_stream in seen and gemini_stream.is_message(record):
            return gemini_stream
        for reader in _EVENT_FORMATS:
            if reader.recognises(record):
                return None if any(one.recognises(record) for one in self._first) else reader
        return None

    def may_be_event(self, record: Any) -> bool:
        """Whatever came before it in its file."""
        return self.event_format_of(record, _EVENT_FORMATS) is not None

    def read(self, record: Any, origin: Origin) -> Iterable[Draft | DataError]:
        find = partial(self._find, origin=origin)
        if reading := wrapped.find_in_frame(record, find) or self._find_runs(record, origin):
            return reading()
        if harbor.is_trial_result(record):  # read with its trajectory
            return ()
        if reading := find(record) or wrapped.find_within(record, find):
            return reading()
        raise DataError(unknown.describe(record, self._mapping is not None))

    def _find(self, value: Any, origin: Origin) -> wrapped.Reading | None:
        """How to read a value that holds whole runs, or all the events of some."""
        events = objects_in(value) or [value]
        by_event = self.event_format_of(events[0])
        if by_event and by_event is not message_lines:  # one message alone is no run
            own = [one for one in events if self.event_format_of(one, [by_event]) is by_event]
            return partial(_read_events, by_event, own, len(events) - len(own), origin)
        return self._find_runs(value, origin)

    def _find_runs(self, value: Any, origin: Origin) -> wrapped.Reading | None:
        for reader in (*self._first, *_RECORD_FORMATS):
            if reader.recognises(value):
                return partial(reader.read, value, origin)
        return None


def _read_events(
    reader: EventFormat, events: list[Fields], others: int, origin: Origin
) -> Iterable[Draft | DataError]:
    origin.passed_over[f"entries among {reader.name} events that are none"] += others
    return reader.read(events, origin)
