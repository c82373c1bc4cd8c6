"""Chat with roles or keys of its own: a tool's name as the role, no role, `text` for content."""

from collections.abc import Iterable, Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, dig, first_of, objects_in

name = ""  # these are spellings, which do not make a format

_OTHER_NAMES = {
    **dict.fromkeys(("agent", "bot", "chatbot", "llm", "chatgpt"), "assistant"),
    **dict.fromkeys(("customer", "client"), "user"),
    **dict.fromkeys(("tool_result", "tool_response", "tool_output", "tool_results"), "tool"),
    **dict.fromkeys(("function_response", "function_result", "toolresult"), "tool"),
    **dict.fromkeys(("tool-response", "tool-result", "environment", "env"), "tool"),
}


def recognises(message: Fields) -> bool:
    odd = plain.role_of(message) not in plain.KNOWN_ROLES or "content" not in message
    return odd or _is_definition(message)


def translate_all(messages: Iterable[Fields]) -> Iterator[Fields]:
    called: set[str] = set()
    waiting = 0
    for message in messages:
        role, changes = plain.role_of(message), {}
        if _is_definition(message):
            continue
        if role in plain.KNOWN_ROLES:
            pass
        elif role in called:  # Langfuse's LangChain handler writes a result so
            changes = {"role": "tool", "name": message["role"]}
        elif not role and "content" in message and (waiting > 0 or message.get("tool_call_id")):
            changes = {"role": "tool"}
        elif role in _OTHER_NAMES:
            changes = {"role": _OTHER_NAMES[role]}
        if "content" not in message:
            changes["content"] = first_of(message, "text", "value", "message", "system_prompt")
        yield (message := message | changes)
        if plain.role_of(message) == "assistant":
            names = _called(message)
            called, waiting = called | set(names), len(names)
        waiting -= plain.role_of(message) == "tool"


def _called(message: Fields) -> list[str]:
    blocks = [one for one in objects_in(message.get("content")) if one.get("type") == "tool_use"]
    calls = [*objects_in(message.get("tool_calls")), *blocks]
    names = (dig(call, "function", "name") or call.get("name") for call in calls)
    return [as_text(tool).lower() or "?" for tool in names]


def _is_definition(message: Fields) -> bool:
    """Tracers list the tools on offer among a call's input, with the role `tool`."""
    content = as_object(message.get("content"))
    if not content or message.get("role") != "tool" or message.get("tool_call_id"):
        return False
    tool = as_object(content.get("function")) or content
    return "name" in tool and bool(tool.keys() & {"parameters", "input_schema"})
