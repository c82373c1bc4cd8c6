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
_TRACE_KEYS = ("trace_id", "traceId", "traceID")
_SPAN_KEYS = ("span_id", "spanId", "spanID")
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Span:
    trace_id: str
    id: str | None
    parent_id: str | None
    start: datetime
    end: datetime | None
    failed: bool | None
    status_message: str
    attributes: Fields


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


def parse_span(raw: Fields) -> Span:
    ids = as_object(raw.get("context")) or raw
    attributes = _attributes(first_of(raw, "attributes", "tags"))
    references = objects_in(raw.get("references"))
    parent = first_of(raw, "parent_span_id", "parentSpanId", "parent_id")
    parent_holder = references[0] if references else as_object(raw.get("parent"))
    start = parse_time(first_of(raw, "start_time", "startTimeUnixNano", "startTime"))
    return Span(
        trace_id=_hex(first_of(ids, *_TRACE_KEYS), 32) or "",
        id=_hex(first_of(ids, *_SPAN_KEYS), 16),
        parent_id=_hex(parent or first_of(parent_holder, *_SPAN_KEYS), 16),
        start=start or _UNDATED,
        end=parse_time(first_of(raw, "end_time", "endTimeUnixNano")) or start,
        failed=_failed(raw, attributes),
        status_message=as_text(first_of(as_object(raw.get("status")), "message", "description")),
        attributes=attributes,
    )


def _hex(identifier: object, digits: int) -> str | None:
    if type(identifier) is int:
        return f"{identifier:0{digits}x}"
    return (as_name(identifier) or "").removeprefix("0x") or None


def _failed(raw: Fields, attributes: Fields) -> bool | None:
    code = first_of(as_object(raw.get("status")), "code", "status_code")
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
