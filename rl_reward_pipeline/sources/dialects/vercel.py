"""The Vercel AI SDK's model messages, and its UI messages, which hold several steps each."""

from collections.abc import Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, first_of, objects_in

name = "vercel"

_FAILED_OUTPUTS = ("error-text", "error-json", "execution-denied")
_FAILED_STATES = ("output-error", "output-denied")


def recognises(message: Fields) -> bool:
    return any(
        part.get("toolCallId") or part.get("type") in ("step-start", "tool-invocation")
        for part in _parts(message)
    )


def translate(message: Fields) -> Iterator[Fields]:
    parts = _parts(message)
    marked = any(part.get("type") == "step-start" for part in parts)
    steps: list[list[Fields]] = [[]]
    answered = False
    for part in parts:
        kind = part.get("type")
        # Without markers, what the model writes after a tool has answered is its next step.
        goes_on = not marked and answered and "parts" in message and kind in ("text", "reasoning")
        if kind == "step-start" or goes_on:
            steps.append([])
        blocks = list(_blocks(part))
        answered = bool(blocks) and blocks[-1].get("role") == "tool"
        steps[-1] += blocks
    for blocks in filter(None, steps):
        yield from plain.from_blocks(plain.role_of(message), blocks, message.get("name"))


def _parts(message: Fields) -> list[Fields]:
    if parts := objects_in(message.get("parts")) or objects_in(message.get("content")):
        return parts
    older = [
        {"type": "tool-invocation", "toolInvocation": one}
        for one in objects_in(message.get("toolInvocations"))
    ]
    return [plain.text(message.get("content")), *older] if older else []


def _blocks(part: Fields) -> Iterator[Fields]:
    kind = as_text(part.get("type"))
    tool = as_object(part.get("toolInvocation")) or part
    if kind.startswith(("source", "data-", "tool-approval")):
        yield plain.passed_over("parts that only the page shows, such as sources and approvals")
    elif kind in ("tool-result", "tool-error"):
        yield _result(part)
    elif tool.get("toolCallId"):
        tool_name = tool.get("toolName") or kind.removeprefix("tool-")
        yield plain.call(tool["toolCallId"], tool_name, first_of(tool, "input", "args", "rawInput"))
        if tool.get("state") in ("result", "output-available", *_FAILED_STATES):
            yield _result(tool)
    elif kind == "file":
        yield plain.text("[file]")
    elif kind != "step-start":
        yield part


def _result(part: Fields) -> Fields:
    output = first_of(part, "output", "result", "errorText", "error")
    failed = part.get("isError") or part.get("state") in _FAILED_STATES
    failed = failed or part.get("type") == "tool-error"
    typed = as_object(output)
    if typed.get("type") in ("text", "json", "content", *_FAILED_OUTPUTS) and "state" not in part:
        output = first_of(typed, "value", "reason", "text")
        failed = failed or typed["type"] in _FAILED_OUTPUTS
    return plain.result(part.get("toolCallId"), part.get("toolName"), output, bool(failed) or None)
