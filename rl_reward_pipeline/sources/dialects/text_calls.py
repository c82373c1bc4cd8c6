"""Calls that a model wrote as markup in its text, and whose results came back as the user."""

import json
import re
from dataclasses import replace

from rl_reward_pipeline.sources.transcript import DraftCall, Transcript, Turn
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, embedded_json, first_of

_FUNCTION = re.compile(r"<function=([\w.-]{1,100})>(.*?)(?:</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]{1,100})>\n?(.*?)\n?(?:</parameter>|\Z)", re.DOTALL)
_TOOL_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_TOOL_RESPONSE = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)
_RESULT_OPENING = re.compile(r"\s*(?:EXECUTION RESULT of \[[^\]\n]{1,100}\]|OBSERVATION):\s?")
_FENCE = re.compile(r"^[ \t]*```([\w+-]*)[ \t]*\r?\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.M)
_TASK_AFTER_EXAMPLE = re.compile(r"^-{5,40} NEW TASK DESCRIPTION -{5,40}$", re.MULTILINE)
_SHELLS = ("", "sh", "bash", "shell")


def lift_text_calls(transcript: Transcript) -> bool:
    """Makes real calls of them, in a run that has no others. Says whether there were any."""
    turns = transcript.turns
    if turns and turns[-1].calls:  # a logged response, which the harness has parsed already
        turns = turns[:-1]
    if any(turn.calls for turn in turns):
        return False
    # A <tool_call> that nothing ever answers is one that the harness did not take for a call.
    answered = any(
        reply.role == "tool" or "<tool_response>" in reply.content
        for turn in turns
        for reply in turn.replies
    )
    for turn in turns:
        _lift_calls(turn, answered)
        _lift_results(turn)
    if found := any(turn.calls for turn in turns):
        _set_example_apart(transcript)
    return found


def code_blocks(text: str) -> list[tuple[int, str, str]]:
    """Where each fenced block starts, its language and its code."""
    return [(one.start(), one[1].lower(), one[2].strip("\r\n")) for one in _FENCE.finditer(text)]


def fenced_code(text: str) -> list[Fields]:
    """The code blocks of a reply, as the one call that a harness made of them."""
    if not (blocks := code_blocks(text)):
        return []
    code = "\n".join(block for _, _, block in blocks)
    if (language := blocks[0][1]) in _SHELLS:
        return [{"name": "bash", "arguments": {"command": code}}]
    return [{"name": language, "arguments": {"code": code}}]


def _lift_calls(turn: Turn, answered: bool) -> None:
    def function(match: re.Match[str]) -> str:
        named = dict(_PARAMETER.findall(match[2]))
        arguments = json.dumps(named, ensure_ascii=False) if named else match[2].strip() or "{}"
        if not arguments.startswith("{"):  # prose about the markup
            return match[0]
        turn.calls.append(DraftCall(None, match[1], arguments))
        return ""

    def tool_call(match: re.Match[str]) -> str:
        written = as_object(embedded_json(match[1]))
        if "name" not in written:
            return match[0] if match[1].strip() else ""
        arguments = as_text(first_of(written, "arguments", "parameters"))
        turn.calls.append(DraftCall(None, as_text(written["name"]), arguments))
        return ""

    texts = [_FUNCTION.sub(function, text) for text in turn.texts]
    if answered:
        texts = [_TOOL_CALL.sub(tool_call, text) for text in texts]
    if turn.calls:
        turn.texts = [text.strip() for text in texts]


def _lift_results(turn: Turn) -> None:
    waiting, others = turn.calls[::-1], []
    for reply in turn.replies:
        opening = _RESULT_OPENING.match(reply.content)
        # After `finish`, it is a person who speaks.
        is_result = waiting and reply.role != "system" and (opening or waiting[-1].name != "finish")
        if not is_result:
            others.append(reply)
            continue
        wrapped = [text.strip() for text in _TOOL_RESPONSE.findall(reply.content)]
        for text in wrapped or [reply.content[opening.end() if opening else 0 :]]:
            if waiting:
                waiting.pop().result = text
            else:
                others.append(replace(reply, role="tool", content=text))
    turn.replies = others


def _set_example_apart(transcript: Transcript) -> None:
    """OpenHands puts a worked example before the task, in the same message."""
    for index, message in enumerate(transcript.context):
        if message.role == "user" and (mark := _TASK_AFTER_EXAMPLE.search(message.content)):
            example = replace(message, role="system", content=message.content[: mark.start()])
            task = replace(message, content=message.content[mark.end() :].strip())
            transcript.context[index : index + 1] = example, task
            return
