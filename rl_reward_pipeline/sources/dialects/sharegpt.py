"""ShareGPT's `{from, value}`, in which a call is JSON text."""

from collections.abc import Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, embedded_json, objects_in

name = "sharegpt"

_CALL_ROLES = ("function_call", "tool_call")


def recognises(message: Fields) -> bool:
    if message.get("role") is None:
        return isinstance(message.get("from"), str) and "value" in message
    return message["role"] in _CALL_ROLES and isinstance(message.get("content"), str)


def translate(message: Fields) -> Iterator[Fields]:
    role = message.get("role") or message["from"]
    value = message.get("value", message.get("content"))
    if role not in _CALL_ROLES:
        yield message | {"role": role, "content": value}
        return
    written = embedded_json(value)
    calls = objects_in(written if isinstance(written, list) else [written])
    yield plain.said("assistant", None if calls else value) | {"tool_calls": calls}
