"""Gemini's `parts`: in the API's contents, in ADK's events and in Gemini CLI's messages."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, dig, first_of, objects_in

name = "gemini"

_CLI_NOTES = ("info", "warning", "error")
_FAILED = ("error", "failed", "failure", "cancelled")


def recognises(message: Fields) -> bool:
    return _is_content(message) or _is_adk_event(message) or is_cli_message(message)


def translate(message: Fields) -> Iterator[Fields]:
    if _is_adk_event(message):
        return _adk_event(message)
    if _is_content(message):
        return plain.from_blocks(plain.role_of(message) or "user", _blocks(message["parts"]))
    return _cli_message(message)


def response_text(response: Any) -> tuple[Any, bool | None]:
    """What a function returned, and whether that says that it failed."""
    fields = as_object(response)
    failed = fields.get("error") or fields.get("isError") or fields.get("is_error")
    failed = failed or as_text(fields.get("status")).lower() in _FAILED
    wraps_one = len(fields) == 1 and fields.keys() <= {"output", "result", "error", "content"}
    return next(iter(fields.values())) if wraps_one else response, True if failed else None


def _is_content(message: Fields) -> bool:
    parts = message.get("parts")
    return isinstance(parts, list) and not any(
        part.get("type") or part.get("part_kind") for part in objects_in(parts)
    )


def _is_adk_event(message: Fields) -> bool:
    if "author" not in message or "role" in message:
        return False
    marks = {"actions", "invocation_id", "invocationId"}
    return "parts" in as_object(message.get("content")) or not marks.isdisjoint(message)


def is_cli_message(message: Fields) -> bool:
    kind = message.get("type")
    stamped = {"id", "timestamp", "content"} <= message.keys() and "role" not in message
    return kind == "gemini" or (kind in ("user", *_CLI_NOTES) and stamped)


def _adk_event(event: Fields) -> Iterator[Fields]:
    content, author = as_object(event.get("content")), event["author"]
    if event.get("partial"):
        yield plain.passed_over("partial events, which a whole one repeats")
    elif content.get("parts"):
        role = plain.role_of(content) or ("user" if author == "user" else "assistant")
        agent = author if role == "assistant" else None
        yield from plain.from_blocks(role, _blocks(content["parts"]), agent)
    elif error := first_of(event, "error_message", "errorMessage", "error_code", "errorCode"):
        yield plain.fault(error)


def _cli_message(message: Fields) -> Iterator[Fields]:
    kind, blocks = message["type"], _blocks(message.get("content"))
    if kind == "error":
        yield plain.fault(plain.content_text(blocks))
    elif kind in _CLI_NOTES:
        yield plain.passed_over("notes from the harness")
    elif kind == "user":  # newer versions write the calls' results here a second time
        if heard := [block for block in blocks if "role" not in block]:
            yield plain.said("user", heard)
    else:
        calls = objects_in(message.get("toolCalls"))
        own = [block for block in blocks if not calls or block.get("type") != "tool_use"]
        own += [
            plain.thought(one.get("description")) for one in objects_in(message.get("thoughts"))
        ]
        own += [block for call in calls for block in _cli_call(call)]
        yield from plain.from_blocks("assistant", own)


def _cli_call(call: Fields) -> Iterator[Fields]:
    yield plain.call(call.get("id"), call.get("name"), call.get("args"))
    answers = _blocks(call.get("result"))
    failed = call.get("status") in _FAILED or any(one.get("is_error") for one in answers)
    texts = [plain.content_text(one["content"] if "role" in one else [one]) for one in answers]
    if texts or failed:
        words = "\n".join(texts) or as_text(call.get("resultDisplay"))
        yield plain.result(call.get("id"), call.get("name"), words, failed)


def _blocks(parts: Any) -> list[Fields]:
    listed = parts if isinstance(parts, list) else [parts] if parts else []
    return [_block(part) if isinstance(part, dict) else plain.text(part) for part in listed]


def _block(part: Fields) -> Fields:
    def field(snake: str, camel: str) -> Fields:
        return as_object(first_of(part, snake, camel))

    if call := field("function_call", "functionCall"):
        return plain.call(call.get("id"), call.get("name"), call.get("args") or {})
    if answer := field("function_response", "functionResponse"):
        content, failed = response_text(answer.get("response"))
        return plain.result(answer.get("id"), answer.get("name"), content, failed)
    if code := field("executable_code", "executableCode"):
        return plain.call(None, "code_execution", {"code": code.get("code")})
    if ran := field("code_execution_result", "codeExecutionResult"):
        failed = ran.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
        return plain.result(None, "code_execution", ran.get("output"), failed)
    if field("inline_data", "inlineData") or field("file_data", "fileData"):
        return plain.text("[file]")
    if dig(part, "text") is not None or first_of(part, "thought_signature", "thoughtSignature"):
        return (plain.thought if part.get("thought") else plain.text)(part.get("text"))
    return plain.text(as_text(part))
