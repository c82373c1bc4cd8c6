"""Reads chat messages, in any dialect, into a transcript."""

from typing import Any

from msgspec import Struct

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Message
from rl_reward_pipeline.sources.dialects import group_chat, plain
from rl_reward_pipeline.sources.dialects.plain import content_text, role_of
from rl_reward_pipeline.sources.dialects.text_calls import lift_text_calls
from rl_reward_pipeline.sources.dialects.translation import as_chat
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript, Turn
from rl_reward_pipeline.sources.values import (
    Fields,
    as_flag,
    as_name,
    as_object,
    as_text,
    dig,
    embedded_json,
    first_of,
    objects_in,
    quoted,
)

_THOUGHT_BLOCKS = ("thinking", "reasoning", "redacted_thinking")
_BARE_CALL = frozenset({"id", "type", "function", "index"})
_BARE_RESULT = frozenset({"role", "content", "name", "tool_call_id"})
_BESIDE_A_RESULT = ("metadata", "extra", "artifact", "details")
_EXIT_CODES = ("exit_code", "exitCode", "returncode", "return_code")
_MAX_CALLS_PAIRED_BY_NAME = 1000
_NOT_CALLS = "tool_calls is not a list of objects; write [{id, function}]"


class Chat(Struct, frozen=True):
    transcript: Transcript
    dialect: str  # "" for plain chat
    fault: str | None  # the error that ended it, where the messages tell of one
    last_time: Any  # where a log of events stamps them
    as_written: list[Fields] | None  # the messages, if they can also be taken for plain chat

    def set_task(self, task: str) -> None:
        """For a chat that opens with an agent's turn, while the record names its task."""
        if not any(message.role == "user" for message in self.transcript.context):
            self.transcript.context.append(Message("user", mask(task)))


def read_chat(messages: object) -> Chat:
    chat, dialect = as_chat(messages)
    if group_chat.is_magentic(chat):
        chat, dialect = list(group_chat.from_magentic(chat)), "magentic_one"
    elif group_chat.is_autogen(chat):
        chat, dialect = group_chat.from_autogen(chat), "autogen"
    transcript, fault = Transcript(), None
    for message in chat:
        add_message(transcript, message)
        if message["role"] == plain.FAULT:
            fault = as_text(message.get("content"))
        elif fault and role_of(message) == "assistant":
            fault = None
    if lift_text_calls(transcript):
        dialect = dialect or "text_calls"
    stamped = objects_in(messages) if dialect in ("gemini", "openhands") else []
    last_time = stamped[-1].get("timestamp") if stamped else None
    written = objects_in(messages) if dialect or chat is not messages else []
    is_chat = all(isinstance(one.get("role"), str) and "content" in one for one in written)
    return Chat(transcript, dialect, fault, last_time, written if written and is_chat else None)


def read_plainly(messages: list[Fields]) -> Transcript:
    transcript = Transcript()
    for message in messages:
        add_message(transcript, message)
    return transcript


def add_message(transcript: Transcript, message: Fields) -> None:
    """Adds a message of plain chat."""
    role = role_of(message)
    if role == "tool":
        _add_result(transcript, message)
    elif role == "assistant" and message.get("weight") == 0:  # OpenAI's mark for "only context"
        add_context(transcript, message)
    elif role == "assistant" and message.get(plain.JOINS) and transcript.turns:
        extend_turn(transcript, transcript.turns[-1], message)
    elif role == "assistant":
        extend_turn(transcript, transcript.begin_turn(as_name(message.get("name"))), message)
    elif role == plain.PASSED_OVER:
        transcript.passed_over[as_text(message.get("content"))] += 1
    elif role == plain.FAULT:
        transcript.passed_over["errors of the harness, which are no steps"] += 1
    else:
        _add_heard(transcript, role, message)


def add_context(transcript: Transcript, message: Fields) -> None:
    """Adds a message that the agent was shown. Even an assistant's is then no step."""
    if message.get("role") in (plain.PASSED_OVER, plain.FAULT):
        add_message(transcript, message)
        return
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
    if calls := _calls(message):
        transcript.add_calls(turn, calls)


def results_in(message: Fields) -> list[tuple[str | None, str, bool | None]]:
    """The call id, text and error flag of each result that a message of plain chat holds."""
    if role_of(message) == "tool":
        return [_result(message)]
    blocks = objects_in(message.get("content"))
    return [_result(block) for block in blocks if block.get("type") == "tool_result"]


def _call_from(fields: Fields) -> DraftCall:
    function = fields.get("function")
    if isinstance(function, dict) and fields.keys() <= _BARE_CALL:  # as most are
        name, arguments = function.get("name"), function.get("arguments")
        if isinstance(name, str) and isinstance(arguments, str):
            return DraftCall(as_name(fields.get("id")), name, arguments)
    inner = function if isinstance(function, dict) else fields
    name = (
        function
        if isinstance(function, str)
        else first_of(inner, "name", "function_name", "toolName")
    )
    arguments = as_text(first_of(inner, "arguments", "input", "args"))
    call_id = as_name(first_of(fields, "call_id", "tool_call_id", "toolCallId", "id"))
    call = DraftCall(call_id, as_text(name), arguments)
    if (answer := first_of(fields, "result", "output")) is not None or fields.get("error"):
        _, call.result, call.failed = _result(fields | {"content": answer})
    return call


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
    calls = message.get("tool_calls") or message.get("function_call") or message.get("toolCalls")
    if not calls or isinstance(calls, float) or not (calls := embedded_json(calls)):
        return []  # a float is pandas' NaN for none
    if isinstance(calls, dict):
        return [_call_from(calls)]
    if not isinstance(calls, list):
        raise DataError(_NOT_CALLS)
    return list(map(_listed_call, calls))


def _listed_call(call: object) -> DraftCall:
    # Tables of results hold each call as JSON text.
    if isinstance(call, dict) or isinstance(call := embedded_json(call), dict):
        return _call_from(call)
    raise DataError(_NOT_CALLS)


def _add_block(transcript: Transcript, turn: Turn, block: Any) -> None:
    kind = as_text(dig(block, "type"))
    if kind in plain.CALL_BLOCKS:
        transcript.add_calls(turn, [_call_from(block)])
    elif kind in _THOUGHT_BLOCKS:
        if not block.get("redacted"):
            turn.thoughts.append(content_text(first_of(block, kind, "text", "content", "summary")))
    elif kind.endswith("_tool_result"):  # a tool that the server ran within the reply
        _add_result(transcript, block)
    else:
        turn.texts.append(plain.part_text(block) if plain.is_part(block) else as_text(block))
        if kind == "refusal":
            turn.details["refusal"] = True


def _result(result: Fields) -> tuple[str | None, str, bool | None]:
    if result.keys() <= _BARE_RESULT and isinstance(text := result.get("content"), str):
        return as_name(result.get("tool_call_id")), text, None
    call_id = first_of(result, "tool_call_id", "tool_use_id", "call_id", "toolCallId")
    if call_id is None and isinstance(ids := result.get("tool_call_ids"), list) and ids:
        call_id = ids[0]
    content, failed = content_text(result.get("content")), _error_flag(result)
    if error := result.get("error"):
        explanation = "" if error is True else as_text(dig(error, "message") or error)
        content, failed = "\n".join(filter(None, (explanation, content))), True
    return as_name(call_id), content, failed


def _error_flag(result: Fields) -> bool | None:
    flag = as_flag(first_of(result, "is_error", "isError"))
    holders = (result, *(as_object(result.get(key)) for key in _BESIDE_A_RESULT))
    codes = (first_of(holder, *_EXIT_CODES) for holder in holders)
    code, status = next((one for one in codes if one is not None), None), result.get("status")
    kind = as_text(dig(result, "content", "type"))  # a server's tool says so by its type
    if status in ("error", "failed") or result.get("success") is False or kind.endswith("_error"):
        return True
    if type(code) is int:
        return flag or code != 0
    return False if flag is None and status == "success" else flag


def _add_result(transcript: Transcript, result: Fields) -> None:
    call_id, content, failed = _result(result)
    if (tool := result.get("name")) and (call := _call_by_name(transcript, call_id, tool)):
        call.result, call.failed = content, failed
    else:
        transcript.answer(call_id, content, failed)


def _call_by_name(transcript: Transcript, call_id: object, tool: object) -> DraftCall | None:
    """Where either side has no id, the tool's name tells which of several calls is answered."""
    calls = transcript.turns[-1].calls if transcript.turns else []
    if not 1 < len(calls) <= _MAX_CALLS_PAIRED_BY_NAME or (call_id and calls[0].id):
        return None
    return next((call for call in calls if call.result is None and call.name == tool), None)


def _add_heard(transcript: Transcript, role: str, message: Fields) -> None:
    content = message.get("content")
    if role not in plain.KNOWN_ROLES:
        unknown = f"messages of the unknown role {quoted(role)} (no steps; see fields.roles)"
        transcript.passed_over[unknown] += 1
    if message.get("tool_calls"):
        transcript.passed_over[f"calls made by the role {quoted(role)}"] += 1
    if isinstance(content, str):
        transcript.hear(role, content, as_name(message.get("name")))
        return
    results = [block for block in objects_in(content) if block.get("type") == "tool_result"]
    for result in results:
        _add_result(transcript, result)
    if results and isinstance(content, list):
        content = [block for block in content if dig(block, "type") != "tool_result"]
    if content or not results:
        transcript.hear(role, content_text(content), as_name(message.get("name")))
