"""Chats among agents, whose roles do not say who acted: AutoGen 0.2's and Magentic-One's."""

import re
from collections.abc import Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.dialects.text_calls import fenced_code
from rl_reward_pipeline.sources.values import Fields, as_text, objects_in

_EXIT = re.compile(r"exitcode: (-?\d+) \(execution")
_AGENT = re.compile(r"expert|agent|assistant|critic|planner|coder|engineer|terminal", re.I)
_NO_AGENT = re.compile(r"(?:terminal|executor|proxy)(?:_?agent)?$|^(?:user|admin|human)$", re.I)
_ORCHESTRATOR = re.compile(r"\w*Orchestrator\b")
_VOICES = ("user", "assistant")


def is_autogen(messages: list[Fields]) -> bool:
    """Roles are as one agent sees them, so the others are all `user`."""
    voices, has_names = [], False
    for message in messages:
        if "tool_responses" in message:
            return True
        if message["role"] in _VOICES:
            voices.append(message)
            has_names = has_names or bool(message.get("name"))
    if not has_names:
        return any(map(_exit_code, voices))
    others = [message for message in voices if message["role"] == "user"]
    if not others or not all(message.get("name") for message in others[1:] or others):
        return False
    return any(map(_exit_code, voices)) or any(
        message.get("tool_calls")
        or _AGENT.search(as_text(message.get("name")))
        or as_text(message.get("content")).rstrip().endswith("TERMINATE")
        for message in others
    )


def from_autogen(messages: list[Fields]) -> list[Fields]:
    # Whoever only sets the task and runs code is the harness, whatever it is called.
    talkers = {_speaker(one) for one in messages[1:] if one.get("content") and not _exit_code(one)}
    runners = {_speaker(one) for one in messages if _exit_code(one)} - talkers
    chat: list[Fields] = []
    for message in messages:
        if message["role"] not in _VOICES:
            answers = objects_in(message.get("tool_responses"))
            chat += [answer | {"role": "tool"} for answer in answers] or [message]
            continue
        is_agent, code = _is_agent(message, runners), _exit_code(message)
        last = chat[-1] if code and chat and chat[-1]["role"] == "assistant" else {}
        ran = last.get("tool_calls") or fenced_code(as_text(last.get("content")))
        if code and (ran or not is_agent):  # otherwise the agent has made the output up
            last["tool_calls"] = ran
            chat.append(plain.result(None, None, message["content"], code[1] != "0"))
        else:
            chat.append(message | {"role": "assistant" if is_agent else "user"})
    return chat


def _speaker(message: Fields) -> str:
    return as_text(message.get("name") or message["role"])


def _is_agent(message: Fields, runners: set[str]) -> bool:
    if _speaker(message) in runners:
        return False
    if message.get("name"):
        return not _NO_AGENT.search(_speaker(message))
    return "assistant" in runners or message["role"] == "assistant"


def is_magentic(messages: list[Fields]) -> bool:
    return any(map(_ORCHESTRATOR.match, {message["role"] for message in messages}))


def from_magentic(messages: list[Fields]) -> Iterator[Fields]:
    """The role is the agent, and what follows it in brackets only says whom it addresses."""
    for message in messages:
        if plain.role_of(message) in ("user", "system", "tool", plain.PASSED_OVER, plain.FAULT):
            yield message
        else:
            yield message | {"role": "assistant", "name": message["role"].partition(" (")[0]}


def _exit_code(message: Fields) -> re.Match[str] | None:
    content = message.get("content")
    return _EXIT.match(content) if isinstance(content, str) else None
