"""Chat in any dialect: a bare list, a list under a key, or a recorded request and response."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects import payloads
from rl_reward_pipeline.sources.dialects.translation import is_conversation
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, dig, quoted

name, version = "openai_chat", 1

_EXCHANGES = {"request": "response", "input": "output", "inputs": "outputs"}
_BESIDE_A_SYSTEM_PROMPT = ("contents", "conversations", "input")


def recognises(record: Any) -> bool:
    return is_conversation(record) or _key(as_object(record)) is not None


def read(record: Any, origin: Origin) -> Iterator[Draft]:
    fields = as_object(record)
    key = _key(fields)
    chat = read_chat(record if key is None else _messages(fields, key))
    draft = with_fields(chat.dialect or name, chat, as_object(fields.get("request")) | fields)
    if chat.dialect and isinstance(question := fields.get("question"), str):
        chat.set_task(question)
    if key in _EXCHANGES and isinstance(fields[key], dict):
        # A proxy records each request, and the next repeats it. The server's id shows which.
        first = next(iter(chat.transcript.turns), None)
        draft.session = draft.session or (first and first.calls and first.calls[0].id) or ""
    if draft.task_id and (trial := as_name(fields.get("trial"))):
        draft.key = f"{draft.task_id}-{trial}"
    # tau-bench's `info` holds the expected actions, so only a crash is taken from it.
    if key == "traj" and (crash := dig(fields, "info", "error")):
        draft.error, draft.harness_failed = as_text(crash), True
    for other, value in fields.items():
        if other not in (key, _EXCHANGES.get(key or "", "response")) and is_conversation(value):
            chat.transcript.passed_over[f"further lists of messages, under {quoted(other)}"] += 1
    yield draft


def _key(fields: Fields) -> str | None:
    """Where the messages are."""
    if "traj" in fields:
        return "traj"
    for key, answer in _EXCHANGES.items():
        request = as_object(fields.get(key))
        request = as_object(request.get("body") or request.get("inputBodyJson")) or request
        if any(is_conversation(request.get(inner)) for inner in ("messages", "contents", "input")):
            return key
        if request.get("input") and dig(fields, answer, "object") == "response":
            return key
    return next((key for key, value in fields.items() if is_conversation(value)), None)


def _messages(fields: Fields, key: str) -> Any:
    messages = fields[key]
    if isinstance(messages, dict):
        messages = payloads.request_messages(messages)
    elif key in _BESIDE_A_SYSTEM_PROMPT:
        messages = [*payloads.system_prompt(fields), *messages]
    reply = payloads.reply_after(messages, fields.get(_EXCHANGES.get(key, "response")))
    return [*messages, *reply] if reply else messages
