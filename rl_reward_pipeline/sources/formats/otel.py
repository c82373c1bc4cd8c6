"""OpenTelemetry GenAI: a trace is a run, and each model call's output a step."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.otel_spans import Span, parse_span, raw_spans
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import (
    add_context,
    content_text,
    extend_turn,
    note_token_count,
    role_of,
)
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_text,
    embedded_json,
    first_of,
    objects_in,
)

name, version = "otel", 1


_MODEL_CALLS = ("", "chat", "call_llm", "text_completion", "generate_content")
_TOOL_RESULTS = ("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response")
_MAX_ANCESTORS = 200


def recognises(record: Any) -> bool:
    return next(raw_spans(record), None) is not None and "messages" not in record


def read(records: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    traces: dict[str, dict[str | None, Span]] = defaultdict(dict)
    for raw in (raw for record in records for raw in raw_spans(record)):
        try:
            span = parse_span(raw)
        except DataError as error:
            yield DataError(f"a span: {error}")
        else:
            traces[span.trace_id][span.id] = span
    with_steps = [trace for trace in traces.values() if any(map(_outputs, trace.values()))]
    if not with_steps:
        raise DataError("no span has gen_ai.output.messages; turn on the capture of content")
    yield from each_run(with_steps, "trace", _draft)


def _draft(trace: dict[str | None, Span]) -> Draft:
    spans = sorted(trace.values(), key=lambda span: span.start)
    transcript = Transcript()
    calls: list[DraftCall] = []
    for span in spans:
        if _operation(span) == "execute_tool":
            _add_tool_result(span, calls)
        elif outputs := _outputs(span):
            agent = _agent(span, trace)
            _add_inputs(transcript, span, agent, calls)
            turn = transcript.begin_turn(agent)
            for message in outputs:
                extend_turn(transcript, turn, message)
            note_token_count(turn, span.attributes.get("gen_ai.usage.output_tokens"))
            turn.failed = span.failed or None
            calls[:] = [call for call in calls if call.result is None] + turn.calls

    def stated(name: str) -> Any:
        return next((span.attributes[name] for span in spans if name in span.attributes), None)

    ends = [span.end for span in spans if span.end]
    return Draft(
        name,
        transcript,
        key=spans[0].trace_id,
        outcome=stated("gen_ai.evaluation.score.value"),
        agent=transcript.turns[0].agent or as_name(stated("gen_ai.request.model")),
        finished_at=max(ends).isoformat() if ends else None,
        aliases=(spans[0].trace_id, as_name(stated("gen_ai.conversation.id"))),
    )


def _operation(span: Span) -> str:
    return as_text(span.attributes.get("gen_ai.operation.name"))


def _agent(span: Span, trace: dict[str | None, Span]) -> str | None:
    for _ in range(_MAX_ANCESTORS):
        if (
            name := as_name(span.attributes.get("gen_ai.agent.name"))
        ) or span.parent_id not in trace:
            return name
        span = trace[span.parent_id]
    return None


def _outputs(span: Span) -> list[Fields]:
    if _operation(span) not in _MODEL_CALLS:
        return []
    if "gen_ai.output" not in span.attributes:
        return _messages(span, "gen_ai.output.messages", "gen_ai.completion.")
    output = span.attributes["gen_ai.output"]  # any-agent's own spelling
    calls = [
        {"name": call["tool.name"], "arguments": call.get("tool.args")}
        for call in objects_in(embedded_json(output))
        if "tool.name" in call
    ]
    return [{"tool_calls": calls} if calls else {"content": as_text(output)}]


def _messages(span: Span, name: str, older_prefix: str) -> list[Fields]:
    messages = objects_in(embedded_json(span.attributes.get(name)))
    if not messages:
        messages = _numbered(span.attributes, older_prefix)
        return [one | {"tool_calls": _numbered(one, "tool_calls.")} for one in messages]
    return [one | {"content": first_of(one, "parts", "content")} for one in messages]


def _numbered(attributes: Fields, prefix: str) -> list[Fields]:
    """The objects that the older style spreads over keys such as `gen_ai.prompt.0.role`."""
    objects: dict[str, Fields] = defaultdict(dict)
    for key, value in attributes.items():
        number, _, field = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and number.isdigit():
            objects[number.zfill(9)][field] = value
    return [objects[number] for number in sorted(objects)]


def _add_inputs(
    transcript: Transcript, span: Span, agent: str | None, calls: list[DraftCall]
) -> None:
    """Every call repeats the history, so only what follows its last reply is new."""
    messages = _messages(span, "gen_ai.input.messages", "gen_ai.prompt.")
    if not transcript.turns:
        if system := embedded_json(span.attributes.get("gen_ai.system_instructions")):
            transcript.hear("system", content_text(system))
        for message in messages:
            add_context(transcript, message)
        return
    replies = [index for index, message in enumerate(messages) if role_of(message) == "assistant"]
    # Order pairs a result with its call only while one agent goes on from its own last turn.
    in_order, answered = agent == transcript.turns[-1].agent, 0
    for message in messages[replies[-1] + 1 :] if replies else []:
        results = _results_in(message)
        latest = transcript.turns[-1].calls
        for position, (call_id, text) in enumerate(results, answered):
            matches = [call for call in calls if call_id and call.id == call_id]
            for call in matches[-1:] or (latest[position : position + 1] if in_order else []):
                call.result = text if call.result is None else call.result
        answered += len(results)
        if not results and role_of(message) == "user":
            transcript.hear("user", content_text(message.get("content")))


def _results_in(message: Fields) -> list[tuple[str | None, str]]:
    content = message.get("content")
    results = [
        (as_name(part.get("id")), content_text(first_of(part, "response", "result")))
        for part in objects_in(content)
        if part.get("type") == "tool_call_response"
    ]
    if not results and role_of(message) == "tool":
        return [(as_name(message.get("tool_call_id")), content_text(content))]
    return results


def _add_tool_result(span: Span, calls: list[DraftCall]) -> None:
    """By id, else by the tool's name and order: some libraries give a result another id."""
    call_id = as_name(span.attributes.get("gen_ai.tool.call.id"))
    name = span.attributes.get("gen_ai.tool.name")
    waiting = [call for call in calls if call.result is None and call.failed is None]
    matches = [call for call in waiting if call_id and call.id == call_id]
    if matches := matches or [call for call in waiting if call.name == name]:
        result = first_of(span.attributes, *_TOOL_RESULTS)
        if span.failed and result is None:
            result = span.status_message or as_text(span.attributes.get("error.type"))
        matches[0].failed = span.failed
        matches[0].result = None if result is None else as_text(result)
