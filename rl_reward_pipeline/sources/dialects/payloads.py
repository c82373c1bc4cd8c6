"""The messages within a request to a model and within its response, in any library's shape."""

from typing import Any

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.dialects.translation import is_message
from rl_reward_pipeline.sources.values import (
    Fields,
    as_object,
    as_text,
    dig,
    embedded_json,
    first_of,
    objects_in,
)

_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_REQUEST_KEYS = ("messages", "contents", "input", "prompt", "prompts", "body", "inputBodyJson")
_ALTERNATIVES = ("choices", "candidates", "generations")
_RESPONSE_KEYS = ("output", "message", "messages", "body", "outputBodyJson", "completion", "text")


def decoded(value: Any) -> Any:
    """Tracers write JSON as a string, some of them twice over. Other text stays as it is."""
    inner = embedded_json(embedded_json(value))
    return inner if inner is None or isinstance(inner, dict | list | str) else value


def system_prompt(request: Fields) -> list[Fields]:
    prompt = first_of(as_object(request.get("config")) | request, *_SYSTEM_KEYS)
    return [plain.said("system", dig(prompt, "parts") or prompt)] if prompt else []


def request_messages(request: Any) -> list[Fields]:
    request = decoded(request)
    if isinstance(request, list):
        batch = request[0] if request and isinstance(request[0], list) else request
        return [one if isinstance(one, dict) else plain.said("user", one) for one in batch]
    if is_message(request):
        return [request]
    if (inner := first_of(as_object(request), *_REQUEST_KEYS)) is not None:
        return system_prompt(request) + request_messages(inner)
    return [plain.said("user", request)] if request else []


def response_messages(response: Any) -> list[Fields]:
    """One reply, which may be in several pieces. What has no known shape is its text."""
    value = decoded(response)
    known = _reply(value)
    if known is not None or not value or value == "None":
        return known or []
    return [plain.said("assistant", value if isinstance(value, str) else as_text(response))]


def reply_after(messages: object, response: object) -> list[Fields]:
    """The reply that a record keeps apart from the messages that led to it."""
    if not response or not isinstance(messages, list) or response is messages:
        return []
    reply = _reply(decoded(response)) or []
    if reply[: len(messages)] == messages:
        return reply[len(messages) :]
    last = as_object(messages[-1])
    is_repeat = (
        len(reply) == 1 and last.get("role") == "assistant" and _gist(reply[0]) == _gist(last)
    )
    return [] if is_repeat else reply


def _gist(message: Fields) -> tuple[str, Any]:
    return plain.content_text(message.get("content")), message.get("tool_calls") or None


def _reply(value: Any) -> list[Fields] | None:
    if isinstance(value, list) and value and all(map(is_message, value)):
        return list(map(_with_calls, value))
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return [plain.said("assistant", value)]
    fields = as_object(value)
    if is_message(fields) and fields.get("object") != "response":
        return [{"role": "assistant"} | fields if "parts" in fields else fields]
    if isinstance(options := first_of(fields, *_ALTERNATIVES), list):
        options = options[0] if options and isinstance(options[0], list) else options
        others = [plain.passed_over("further choices of one reply")] * (len(options) - 1)
        return response_messages(options[0]) + others if options else []
    if is_message(fields.get("content")):
        return _reply(fields["content"])
    if "tool_calls" in fields or "content" in fields:
        return [fields | {"role": "assistant"}]
    inner = first_of(fields, *_RESPONSE_KEYS)
    return None if inner is None else response_messages(inner)


def _with_calls(message: Fields) -> Fields:
    """Some tracers write a reply's calls as JSON in place of its content."""
    content = message.get("content")
    if message.get("finish_reason") != "tool_calls" or message.get("tool_calls"):
        return message
    calls = [one for one in objects_in(embedded_json(content)) if "function" in one]
    return message | {"content": None, "tool_calls": calls} if calls else message


def _is_block(value: object) -> bool:
    keys = {"type", "text", "toolUse", "toolCallId", "reasoningContent"}
    return not keys.isdisjoint(as_object(value))
