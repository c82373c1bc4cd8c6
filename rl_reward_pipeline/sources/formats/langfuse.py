"""Langfuse: a trace's download, a trace from the API, or observations on their own."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.payloads import (
    decoded,
    request_messages,
    response_messages,
)
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import note_unused, take_outcome
from rl_reward_pipeline.sources.formats.native import task_in
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.formats.traces import (
    Span,
    SpanKind,
    agent_in,
    read_trace,
    with_steps,
)
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
)

name, version = "langfuse", 1

_KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "EVALUATOR": "grader",
    "GUARDRAIL": "grader",
}
_TYPES = (*_KINDS, "SPAN", "EVENT", "CHAIN", "RETRIEVER", "EMBEDDING")
_NO_STEPS = "no GENERATION has an output; export the observations with the fields of `io`"


def recognises(record: Any) -> bool:
    fields = as_object(record)
    has_lists = "observations" in fields or "trace" in fields
    return _is_observation(fields) or (has_lists and bool(_observations(fields)))


def read(records: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    traces: dict[str, Fields] = {}
    observations: dict[str, dict[object, Fields]] = defaultdict(dict)
    for record in records:
        trace = {} if _is_observation(record) else record | as_object(record.get("trace"))
        for one in _observations(record) if trace else [record]:
            key = as_text(first_of(one, "traceId", "trace_id") or trace.get("id"))
            traces[key] = trace or traces.get(key, {})
            own, own_id = observations[key], as_name(one.get("id"))
            own[own_id or len(own)] = own.get(own_id, {}) | one
    ordered = {key: sorted(own.values(), key=_times) for key, own in observations.items()}
    spans = {key: list(map(_span, own)) for key, own in ordered.items()}

    def draft(key: str) -> Draft:
        made = read_trace(name, key, spans[key])
        made.id, made.finished_at = key, max(_times(one)[1] for one in ordered[key])
        first, *others = spans[key]
        if not others and not traces[key]:  # only its input tells of the earlier steps
            made.id = first.id or key
            made.transcript = read_chat([*first.prompt, *first.reply]).transcript
        return _described(made, traces[key], origin)

    return each_run(with_steps(spans, origin, _NO_STEPS), "trace", draft)


def _is_observation(fields: Fields) -> bool:
    marks = ("traceId", "trace_id", "startTime")
    return fields.get("type") in _TYPES and any(mark in fields for mark in marks)


def _observations(record: Fields) -> list[Fields]:
    """The list within `trace` may repeat the other, without input and output."""
    lists = dig(record, "trace", "observations"), record.get("observations")
    return [one for listed in lists for one in objects_in(listed) if _is_observation(one)]


def _times(observation: Fields) -> tuple[str, str]:
    start = as_text(first_of(observation, "startTime", "start_time"))
    return start, as_text(first_of(observation, "endTime", "end_time")) or start


def _span(observation: Fields) -> Span:
    kind, failed = _KINDS.get(observation["type"], "other"), observation.get("level") == "ERROR"
    span = Span(
        as_name(observation.get("id")),
        as_name(first_of(observation, "parentObservationId", "parent_observation_id")),
        kind,
        as_text(observation.get("name")),
        failed=failed or None,
        error=as_text(first_of(observation, "statusMessage", "status_message")) if failed else "",
    )
    if kind == "model":
        span.prompt = request_messages(observation.get("input"))
        span.reply = response_messages(observation.get("output"))
        span.model = as_name(first_of(observation, "model", "providedModelName"))
        span.tokens = dig(observation, "usageDetails", "output")
        if failed and span.error and span.error in as_text(observation.get("output")):
            span.reply = []  # the handler writes the error as the output too
    elif kind == "agent":
        span.agent = agent_in(span.name)
    else:  # in older traces a tool is a SPAN, which only its name gives away
        span.arguments = decoded(observation.get("input"))
        span.output = decoded(observation.get("output"))
    return span


def _described(draft: Draft, trace: Fields, origin: Origin) -> Draft:
    metadata = as_object(decoded(trace.get("metadata")))
    draft.task_id, draft.record = task_in(metadata), {"metadata": metadata}
    draft.aliases += (as_name(trace.get("sessionId")),)
    scores, wanted = {}, origin.source.outcome_name
    for score in objects_in(trace.get("scores")):
        label = as_text(score.get("name"))
        # A score on an observation is one step's, and a hosted judge's is an opinion.
        if label != wanted and (score.get("observationId") or score.get("source") == "EVAL"):
            note_unused(draft, label)
        else:
            is_word = score.get("dataType") == "CATEGORICAL"
            scores[label] = score.get("stringValue" if is_word else "value")
    take_outcome(draft, scores, wanted)
    return draft
