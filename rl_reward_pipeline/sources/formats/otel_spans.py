"""OpenTelemetry spans, out of the envelopes that exporters put them in."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
    parse_time,
)

_ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "data"),
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans"),
)
_TRACE_KEYS = ("trace_id", "traceId", "traceID", "context.trace_id")
_SPAN_KEYS = ("span_id", "spanId", "spanID", "context.span_id")
_NAMESPACES = ("openinference", "llm", "tool", "agent", "input", "output", "session")
_KINDS = ("LLM", "TOOL", "AGENT", "CHAIN")
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    fields: Fields


@dataclass(frozen=True, slots=True)
class RawSpan:
    trace_id: str
    id: str | None
    parent_id: str | None
    name: str
    start: datetime
    end: datetime | None
    failed: bool | None
    status_message: str
    attributes: Fields
    events: list[Event]


def raw_spans(value: Any) -> Iterator[Fields]:
    fields = as_object(value)
    ids = as_object(fields.get("context")) or fields
    if first_of(ids, *_SPAN_KEYS) is not None and first_of(ids, *_TRACE_KEYS) is not None:
        yield fields
        return
    for key in _ENVELOPES:
        if key in fields:
            for inner in objects_in(fields[key]):
                yield from raw_spans(inner)


def parse_span(raw: Fields) -> RawSpan:
    ids = as_object(raw.get("context")) or raw
    attributes = _span_attributes(raw)
    references = objects_in(raw.get("references"))
    parent = first_of(raw, "parent_span_id", "parentSpanId", "parent_id")
    parent_holder = references[0] if references else as_object(raw.get("parent"))
    start = parse_time(first_of(raw, "start_time", "startTimeUnixNano", "startTime"))
    events = list(map(_event, objects_in(first_of(raw, "events", "span_events"))))
    raised = (event.fields.get("exception.message") for event in events)
    message = first_of(as_object(raw.get("status")), "message", "description")
    return RawSpan(
        trace_id=_hex(first_of(ids, *_TRACE_KEYS), 32) or "",
        id=_hex(first_of(ids, *_SPAN_KEYS), 16),
        parent_id=_hex(parent or first_of(parent_holder, *_SPAN_KEYS), 16),
        name=as_text(first_of(raw, "name", "operationName")),
        start=start or _UNDATED,
        end=parse_time(first_of(raw, "end_time", "endTimeUnixNano")) or start,
        failed=_failed(raw, attributes),
        status_message=as_text(
            message or raw.get("status_message") or next(filter(None, raised), "")
        ),
        attributes=attributes,
        events=events,
    )


def log_events(record: Fields) -> Iterator[tuple[str, str | None, Event]]:
    """The events that an OTLP export of logs holds, each with the ids of its trace and span."""
    for resource in objects_in(record.get("resourceLogs")):
        for scope in objects_in(resource.get("scopeLogs")):
            for raw in objects_in(scope.get("logRecords")):
                yield _hex(raw.get("traceId"), 32) or "", _hex(raw.get("spanId"), 16), _event(raw)


def _event(raw: Fields) -> Event:
    fields = as_object(_plain(raw.get("body"))) | _attributes(raw.get("attributes"))
    name = first_of(raw, "name", "eventName", "event_name") or fields.get("event.name")
    return Event(as_text(name), fields)


def _span_attributes(raw: Fields) -> Fields:
    """Phoenix nests its attributes, or makes columns of them, and states the kind beside them."""
    attributes = _attributes(first_of(raw, "attributes", "tags"))
    columns = {key[11:]: value for key, value in raw.items() if key.startswith("attributes.")}
    nested = {key: value for key, value in attributes.items() if key in _NAMESPACES}
    kind = {"openinference.span.kind": raw["span_kind"]} if raw.get("span_kind") in _KINDS else {}
    return kind | attributes | dict(_flattened(columns | nested, ""))


def _flattened(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) or objects_in(value):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key in ("value", "arguments") and inner is not None:
                yield f"{path}{key}", inner
            else:
                yield from _flattened(inner, f"{path}{key}.")
    elif value is not None:
        yield path[:-1], value


def _hex(identifier: object, digits: int) -> str | None:
    if type(identifier) is int:
        return f"{identifier:0{digits}x}"
    return (as_name(identifier) or "").removeprefix("0x") or None


def _failed(raw: Fields, attributes: Fields) -> bool | None:
    code = first_of(as_object(raw.get("status")), "code", "status_code") or raw.get("status_code")
    status = as_text(code or attributes.get("otel.status_code")).upper()
    if status.endswith(("ERROR", "2")) or attributes.get("error.type") or attributes.get("error"):
        return True
    return False if status.endswith(("OK", "1")) else None


def _attributes(value: object) -> Fields:
    pairs = objects_in(value)
    return as_object(value) or {
        as_text(pair.get("key")): _plain(pair.get("value")) for pair in pairs
    }


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return [_plain(item) for item in objects_in(dig(value, "arrayValue", "values"))]
    if "kvlistValue" in value:
        return _attributes(dig(value, "kvlistValue", "values"))
    return next(iter(value.values()), None)
