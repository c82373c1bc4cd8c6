"""LangChain's and LangGraph's messages: `type` in place of `role`, flat or serialized."""

from collections.abc import Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, dig, objects_in

name = "langchain"

_KINDS = ("human", "ai", "system", "tool", "function", "chat")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")


def recognises(message: Fields) -> bool:
    if message.get("role") is not None:
        return bool(message.get("additional_kwargs")) or "invalid_tool_calls" in message
    return _kind(message) in _KINDS and "content" in _fields(message) and "subtype" not in message


def translate(message: Fields) -> Iterator[Fields]:
    fields = _fields(message)
    extra = as_object(fields.get("additional_kwargs"))
    role = fields.get("role") or _kind(message)
    content = fields.get("content")
    listed = [*objects_in(fields.get("tool_calls")), *objects_in(fields.get("invalid_tool_calls"))]
    calls = listed or extra.get("tool_calls") or extra.get("function_call")
    if calls and isinstance(content, list):  # the provider's blocks say the same again
        content = [block for block in content if dig(block, "type") not in _CALL_BLOCKS]
    yield plain.said(role, content, fields.get("name")) | {
        "tool_calls": calls,
        "tool_call_id": fields.get("tool_call_id") or extra.get("tool_call_id"),
        "reasoning_content": extra.get("reasoning_content"),
        # "success" is the default, and stands also on an error that a tool returned as text.
        "is_error": fields.get("status") == "error" or None,
    }


def _fields(message: Fields) -> Fields:
    return as_object(message.get("kwargs")) or as_object(message.get("data")) or message


def _kind(message: Fields) -> str:
    path = message.get("id")
    kind = path[-1] if "kwargs" in message and isinstance(path, list) and path else None
    spelled = as_text(kind or message.get("type")).lower()
    return spelled.removesuffix("chunk").removesuffix("message")
