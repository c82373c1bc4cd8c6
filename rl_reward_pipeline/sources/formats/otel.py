"""OpenTelemetry: a trace is a run, and an evaluation of it its outcome."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import take_outcome
from rl_reward_pipeline.sources.formats.native import task_in
from rl_reward_pipeline.sources.formats.otel_conventions import interpret
from rl_reward_pipeline.sources.formats.otel_spans import (
    RawSpan,
    log_events,
    parse_span,
    raw_spans,
)
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.formats.traces import read_trace, with_steps
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, first_of

name, version = "otel", 1

_SCORES = ("gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
_NO_STEPS = (
    "no span has gen_ai.output.messages or llm.output_messages; turn on the capture of content"
)


def recognises(record: Any) -> bool:
    fields = as_object(record)
    if "messages" in fields:
        return False
    return "resourceLogs" in fields or next(raw_spans(fields), None) is not None


def read(records: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    found: dict[str, dict[str | None, RawSpan]] = defaultdict(dict)
    holders: dict[str, Fields] = {}  # the record around a trace, if it holds that one alone
    for record in records:
        own = set()
        for raw in raw_spans(record):
            try:
                span = parse_span(raw)
            except DataError as error:
                yield DataError(f"a span: {error}")
            else:
                found[span.trace_id][span.id] = span
                own.add(span.trace_id)
        if len(own) == 1 and "spans" in record:
            holders[own.pop()] = record
    _add_log_events(records, found, origin)
    if all("resourceLogs" in record for record in records):
        return
    traces = {key: sorted(own.values(), key=lambda span: span.start) for key, own in found.items()}
    spans = {key: list(map(interpret, own)) for key, own in traces.items()}

    def draft(key: str) -> Draft:
        made = read_trace(name, key, spans[key])
        # A span is written when it ends, so a file that was cut short lacks those around it.
        if all(span.parent_id for span in traces[key]):
            origin.passed_over["roots of traces that are not in their spans' file"] += 1
        made.record = holders.get(key, {})
        return _described(made, traces[key], origin)

    yield from each_run(with_steps(spans, origin, _NO_STEPS), "trace", draft)


def _add_log_events(
    records: list[Fields], traces: dict[str, dict[str | None, RawSpan]], origin: Origin
) -> None:
    for record in records:
        for trace_id, span_id, event in log_events(record):
            if spans := traces.get(trace_id):
                spans.get(span_id, next(iter(spans.values()))).events.append(event)
            else:
                kind = "evaluations" if event.fields.keys() & set(_SCORES) else "log records"
                origin.passed_over[f"{kind} whose trace is in another file (join the files)"] += 1


def _described(draft: Draft, spans: list[RawSpan], origin: Origin) -> Draft:
    every = [span.attributes for span in spans] + [e.fields for span in spans for e in span.events]
    scores: Fields = {}
    for fields in every:
        if (score := first_of(fields, *_SCORES)) is not None:
            scores.setdefault(as_text(fields.get("gen_ai.evaluation.name")), score)
    take_outcome(draft, scores, origin.source.outcome_name, lone_counts=True)
    sessions = (first_of(fields, "gen_ai.conversation.id", "session.id") for fields in every)
    draft.aliases += (as_name(next(filter(None, sessions), None)),)
    draft.task_id = task_in(draft.record)
    return draft
