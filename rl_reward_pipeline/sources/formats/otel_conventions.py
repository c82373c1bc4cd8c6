"""What a span means: by the GenAI conventions, and by those of OpenInference, ADK and Vercel."""

import re
from collections import defaultdict

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.dialects.payloads import (
    decoded,
    request_messages,
    response_messages,
)
from rl_reward_pipeline.sources.formats.otel_spans import RawSpan
from rl_reward_pipeline.sources.formats.traces import Span, SpanKind, agent_in
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    embedded_json,
    first_of,
    objects_in,
)

_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("chat", "call_llm", "text_completion", "generate_content", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent_run", "agent"), "agent"),
    **dict.fromkeys(("evaluator", "guardrail"), "grader"),
    "generation": "model",
}
_KIND_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name"),
    *("traceloop.span.kind", "langfuse.observation.type"),
)
_REQUESTS = (
    *("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages"),
    "langfuse.observation.input",
)
_RESPONSES = (
    *("gen_ai.output.messages", "gcp.vertex.agent.llm_response"),
    "langfuse.observation.output",
)
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args"),
    *("tool_arguments", "input.value"),
)
_RESULTS = (
    *("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "tool_response", "output.value", "traceloop.entity.output"),
    "langfuse.observation.output",
)
_MODELS = ("gen_ai.request.model", "llm.model_name")
_TOKENS = ("gen_ai.usage.output_tokens", "llm.token_count.completion")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def interpret(raw: RawSpan) -> Span:
    fields = raw.attributes
    span = Span(raw.id, raw.parent_id, _kind(raw), raw.name, end=raw.end, failed=raw.failed)
    span.agent = as_name(first_of(fields, "gen_ai.agent.name", "agent.name"))
    if raw.failed is None and any(event.name == "exception" for event in raw.events):
        span.failed = True
    if span.failed:
        span.error = raw.status_message or as_text(fields.get("error.type"))
    elif "openinference.span.kind" in fields:
        span.failed = None  # its instrumentations set OK on whatever returns
    if span.kind == "model":
        span.prompt, span.reply = _prompt(raw), _reply(raw)
        span.reply_id = as_name(fields.get("gen_ai.response.id"))
        span.model, span.tokens = as_name(first_of(fields, *_MODELS)), first_of(fields, *_TOKENS)
    elif span.kind == "tool":
        span.name = as_text(first_of(fields, *_TOOL_NAMES)) or raw.name
        span.call_id = as_name(first_of(fields, *_CALL_IDS))
        span.arguments, span.output = first_of(fields, *_ARGUMENTS), first_of(fields, *_RESULTS)
    elif span.kind == "agent":
        is_named = "openinference.span.kind" in fields or " " in raw.name
        span.agent = span.agent or (agent_in(raw.name) if is_named else None)
    return span


def _kind(raw: RawSpan) -> SpanKind:
    fields = raw.attributes
    if stated := as_text(first_of(fields, *_KIND_KEYS)).lower():
        is_adk_call = raw.name == "call_llm"
        return "model" if is_adk_call else _KINDS.get(stated, "other")
    if first_of(fields, *_TOOL_NAMES[:3]) or "gcp.vertex.agent.tool_response" in fields:
        return "tool"
    if raw.name.startswith(("agent_run ", "invoke_agent ")):
        return "agent"
    return "model" if first_of(fields, *_MODELS) or _reply(raw) else "other"


def _prompt(raw: RawSpan) -> list[Fields]:
    fields = raw.attributes
    system = embedded_json(fields.get("gen_ai.system_instructions"))
    told = [
        _from_event(event.fields, match[1])
        for event in raw.events
        if (match := _MESSAGE_EVENT.fullmatch(event.name))
    ]
    return ([plain.said("system", system)] if system else []) + (
        request_messages(_first_recorded(raw, _REQUESTS))
        or _spread(fields, "llm.input_messages.")
        or _spread(fields, "gen_ai.prompt.")
        or told
        or request_messages(fields.get("input.value"))
    )


def _reply(raw: RawSpan) -> list[Fields]:
    fields = raw.attributes
    if "gen_ai.output" in fields:  # any-agent's own spelling
        calls = [
            {"name": call["tool.name"], "arguments": call.get("tool.args")}
            for call in objects_in(embedded_json(fields["gen_ai.output"]))
            if "tool.name" in call
        ]
        words = None if calls else as_text(fields["gen_ai.output"])
        return [plain.said("assistant", words) | {"tool_calls": calls}]
    words, asked = fields.get("ai.response.text"), fields.get("ai.response.toolCalls")
    if words or asked:
        return [plain.said("assistant", words) | {"tool_calls": asked}]
    choices = [event.fields for event in raw.events if event.name == "gen_ai.choice"]
    is_model = as_text(fields.get("openinference.span.kind")).upper() == "LLM"
    return (
        response_messages(_first_recorded(raw, _RESPONSES))
        or _spread(fields, "llm.output_messages.")
        or _spread(fields, "gen_ai.completion.")
        or [_from_event(choice, "assistant") for choice in choices[:1]]
        or response_messages(fields.get("output.value") if is_model else None)
    )


def _first_recorded(raw: RawSpan, keys: tuple[str, ...]) -> object:
    """Content is an attribute of the span, or of one of its events."""
    holders = raw.attributes, *(event.fields for event in raw.events)
    values = (holder.get(key) for holder in holders for key in keys)
    return next((value for value in values if value not in (None, "{}")), None)


def _from_event(fields: Fields, role: str) -> Fields:
    said = decoded(first_of(fields, "message", "content"))
    message = as_object(said) if "message" in fields else {}
    blocks = objects_in(said)
    content = blocks or first_of(fields, "message", "content")
    own = message or fields | {"content": content, "tool_call_id": fields.get("id")}
    has_results = any("toolResult" in block for block in blocks)
    return own | {"role": "user" if has_results else role}


def _spread(fields: Fields, prefix: str) -> list[Fields]:
    """Messages that are spread over keys such as `llm.input_messages.0.message.role`."""
    messages = []
    for one in _numbered(fields, prefix, "message."):
        parts = [
            part | {"type": part.get("type", "text")} if "text" in part else plain.text("[image]")
            for part in _numbered(one, "contents.", "message_content.")
            if part.get("type") != "tool_use"
        ]
        calls = _numbered(one, "tool_calls.", "tool_call.")
        calls = [{key.removeprefix("function."): call[key] for key in call} for call in calls]
        if tool := one.get("function_call_name"):
            calls = calls or [{"name": tool, "arguments": one.get("function_call_arguments_json")}]
        messages.append(one | {"content": one.get("content") or parts, "tool_calls": calls})
    return messages


def _numbered(fields: Fields, prefix: str, inner_prefix: str) -> list[Fields]:
    objects: dict[str, Fields] = defaultdict(dict)
    for key, value in fields.items():
        if key.startswith(prefix):
            number, _, field = key.removeprefix(prefix).partition(".")
            if number.isdigit():
                objects[number.zfill(9)][field.removeprefix(inner_prefix)] = value
    return [objects[number] for number in sorted(objects)]
