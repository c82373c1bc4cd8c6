"""Messages with typed `parts`: OpenTelemetry's GenAI conventions, and Pydantic AI's own."""

from collections.abc import Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, first_of, objects_in

name = "parts"

_RESULTS = ("tool_call_response", "tool-return", "builtin-tool-return")


def recognises(message: Fields) -> bool:
    return bool(objects_in(message.get("parts")))


def translate(message: Fields) -> Iterator[Fields]:
    role = plain.role_of(message) or ("assistant" if message.get("kind") == "response" else "user")
    return plain.from_blocks(role, map(_block, objects_in(message["parts"])), message.get("name"))


def _block(part: Fields) -> Fields:
    kind = first_of(part, "type", "part_kind")
    call_id, tool = first_of(part, "tool_call_id", "id"), first_of(part, "tool_name", "name")
    if kind in _RESULTS:
        return plain.result(call_id, tool, first_of(part, "response", "result", "content"))
    if kind == "retry-prompt" and tool:
        return plain.result(call_id, tool, part.get("content"), True)
    if kind in ("tool-call", "builtin-tool-call"):
        return plain.call(call_id, tool, part.get("args"))
    if kind == "system-prompt":
        return plain.said("system", part.get("content"))
    if kind in ("user-prompt", "retry-prompt"):
        return plain.text(part.get("content"))
    return part | {"type": kind}
