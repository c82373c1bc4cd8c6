"""Chat messages in the dialects that formats embed: OpenAI's, Anthropic's and Inspect's."""

from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript, Turn
from rl_reward_pipeline.sources.values import (
    Fields,
    as_flag,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
)

_ROLES = {
    **dict.fromkeys(("ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("function", "ipython", "observation"), "tool"),
    "human": "user",
    "developer": "system",
}
_CALL_BLOCKS = ("tool_use", "tool_call", "server_tool_use", "mcp_tool_use")
_THOUGHT_BLOCKS = ("thinking", "reasoning", "redacted_thinking")
_MEDIA = ("image", "audio", "video", "file", "document", "blob")
_MEDIA_PAYLOADS = {*_MEDIA, "source", "data", "image_url", "input_audio", "file_data", "content"}


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and "role" in as_object(value[0])


def role_of(message: Fields) -> str:
    role = as_text(message.get("role")).strip().lower()
    return _ROLES.get(role, role)


def content_text(content: Any) -> str:
    """A string or typed parts as text. Media become a marker, and unknown parts their JSON."""
    if isinstance(content, list) and all(map(_is_part, content)):
        return "\n".join(filter(None, map(_part_text, content)))
    return as_text(content)


def _is_part(part: object) -> bool:
    return isinstance(part, dict) and ("type" in part or part.keys() == {"text"})


def _part_text(part: Fields) -> str:
    kind = as_text(part.get("type", "text"))
    if kind.endswith("text") or kind == "refusal":
        return as_text(first_of(part, "text", "content", "refusal"))
    medium = next((medium for medium in _MEDIA if medium in kind.split("_")), None)
    return f"[{medium}]" if medium and part.keys() & _MEDIA_PAYLOADS else as_text(part)


def checked_messages(messages: object) -> list[Fields]:
    if not isinstance(messages, list):
        raise DataError("the messages are not a list; write a list of {role, content} objects")
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise DataError(f"message {number} has no role; write it as {{role, content}}")
    return messages


def read_messages(messages: object) -> Transcript:
    transcript = Transcript()
    for message in checked_messages(messages):
        add_message(transcript, message)
    return transcript


def add_message(transcript: Transcript, message: Fields) -> None:
    role = role_of(message)
    if role == "assistant" and message.get("weight") == 0:  # OpenAI's mark for "only context"
        add_context(transcript, message)
    elif role == "assistant":
        extend_turn(transcript, transcript.begin_turn(as_name(message.get("name"))), message)
    elif role == "tool":
        _add_result(transcript, message)
    else:
        _add_heard(transcript, role, message)


def add_context(transcript: Transcript, message: Fields) -> None:
    """Adds a message that the agent was shown. Even an assistant's is then no step."""
    calls = (f"{call.name} {call.arguments}" for call in _calls(message))
    text = "\n".join(filter(None, (content_text(message.get("content")), *calls)))
    transcript.hear(role_of(message), text, as_name(message.get("name")))


def extend_turn(transcript: Transcript, turn: Turn, message: Fields) -> None:
    """Adds an assistant's message, or one piece of it, to a turn."""
    content = message.get("content")
    if isinstance(content, list):
        for block in content:
            _add_block(transcript, turn, block)
    else:
        turn.texts.append(as_text(content))
    if thought := first_of(message, "reasoning_content", "reasoning", "thinking"):
        turn.thoughts.append(content_text(thought))
    if refusal := message.get("refusal"):
        _add_block(transcript, turn, {"type": "refusal", "refusal": refusal})
    transcript.add_calls(turn, _calls(message))


def call_from(fields: Fields) -> DraftCall:
    function = fields.get("function")
    inner = function if isinstance(function, dict) else fields
    name = function if isinstance(function, str) else first_of(inner, "name", "function_name")
    arguments = as_text(first_of(inner, "arguments", "input", "args"))
    return DraftCall(
        as_name(first_of(fields, "call_id", "tool_call_id", "id")), as_text(name), arguments
    )


def token_details(prompt_ids: object, generation_ids: object, seen: list[int]) -> Fields:
    """A model call's own tokens. `seen` holds the run's tokens so far, and is updated."""
    prompt, generated = _tokens(prompt_ids), _tokens(generation_ids)
    if not generated:
        return {}
    # A prompt that does not continue the last one was rewritten, so all of it is new.
    new = prompt[len(seen) :] if prompt[: len(seen)] == seen else prompt
    seen[:] = prompt + generated
    return {"prompt_ids": new, "generation_ids": generated, "generated_tokens": len(generated)}


def note_token_count(turn: Turn, count: object) -> None:
    if type(count) is int and 0 < count < 2**31:
        turn.details.setdefault("generated_tokens", count)


def _tokens(value: object) -> list[int]:
    return value if isinstance(value, list) and all(type(item) is int for item in value) else []


def _calls(message: Fields) -> list[DraftCall]:
    calls = message.get("tool_calls") or message.get("function_call")
    if not calls:
        return []
    if isinstance(calls, dict):
        return [call_from(calls)]
    if not isinstance(calls, list) or len(objects_in(calls)) < len(calls):
        raise DataError("tool_calls is not a list of objects; write [{id, function}]")
    return [call_from(call) for call in calls]


def _add_block(transcript: Transcript, turn: Turn, block: Any) -> None:
    kind = as_text(dig(block, "type"))
    if kind in _CALL_BLOCKS:
        transcript.add_calls(turn, [call_from(block)])
    elif kind in _THOUGHT_BLOCKS:
        if not block.get("redacted"):
            turn.thoughts.append(content_text(first_of(block, kind, "text", "content")))
    elif kind.endswith("_tool_result"):  # a tool that the server ran within the reply
        _add_result(transcript, block)
    else:
        turn.texts.append(_part_text(block) if _is_part(block) else as_text(block))
        if kind == "refusal":
            turn.details["refusal"] = True


def _add_result(transcript: Transcript, result: Fields) -> None:
    call_id = first_of(result, "tool_call_id", "tool_use_id")
    if call_id is None and isinstance(ids := result.get("tool_call_ids"), list) and ids:
        call_id = ids[0]
    content, failed = content_text(result.get("content")), as_flag(result.get("is_error"))
    if error := result.get("error"):
        explanation = "" if error is True else as_text(dig(error, "message") or error)
        content, failed = "\n".join(filter(None, (explanation, content))), True
    elif failed is None and result.get("status") in ("error", "success"):
        failed = result["status"] == "error"
    transcript.answer(as_name(call_id), content, failed)


def _add_heard(transcript: Transcript, role: str, message: Fields) -> None:
    content = message.get("content")
    results = [block for block in objects_in(content) if block.get("type") == "tool_result"]
    for result in results:
        _add_result(transcript, result)
    if results and isinstance(content, list):
        content = [block for block in content if dig(block, "type") != "tool_result"]
    if content or not results:
        transcript.hear(role, content_text(content), as_name(message.get("name")))
