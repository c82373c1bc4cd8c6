"""The events of `gemini --output-format stream-json`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, dig

name, version = "gemini_stream", 1

_KEYS_BY_TYPE = {
    "init": {"session_id", "model"},
    "tool_use": {"tool_name", "tool_id"},
    "tool_result": {"tool_id", "status"},
    "error": {"severity", "message"},
    "result": {"status", "stats"},
}


def recognises(record: Any) -> bool:
    """Not its messages, which look like any tool's until another of its events has been seen."""
    fields = as_object(record)
    keys = _KEYS_BY_TYPE.get(as_text(fields.get("type")))
    return keys is not None and keys <= fields.keys()


def is_message(record: Any) -> bool:
    return dig(record, "type") == "message" and "role" in record


def read(events: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    sessions: list[list[Fields]] = []
    for event in events:
        opens = event["type"] == "init"
        if not sessions or (opens and event["session_id"] != sessions[-1][0].get("session_id")):
            sessions.append([])
        sessions[-1].append(event)
    return each_run(sessions, "session", _draft)


def _draft(events: list[Fields]) -> Draft:
    messages: list[Fields] = []
    for is_reply, group in groupby(events, _is_part_of_a_reply):
        own = list(group)
        messages += [_reply(own)] if is_reply else filter(None, map(_heard, own))
    draft = with_fields(name, read_chat(messages), {})
    draft.key = as_name(events[0].get("session_id")) or ""
    draft.aliases, draft.agent = (draft.key,), as_name(events[0].get("model"))
    draft.finished_at = events[-1].get("timestamp")
    return draft


def _is_part_of_a_reply(event: Fields) -> bool:
    return event["type"] == "tool_use" or event.get("role") == "assistant"


def _reply(events: list[Fields]) -> Fields:
    words = "".join(as_text(event.get("content")) for event in events)
    calls = [
        plain.call(event["tool_id"], event["tool_name"], event.get("parameters"))
        for event in events
        if event["type"] == "tool_use"
    ]
    return plain.said("assistant", [plain.text(words), *calls])


def _heard(event: Fields) -> Fields | None:
    kind, error = event["type"], dig(event, "error", "message")
    if kind == "message":
        return plain.said(event["role"], event.get("content"))
    if kind == "tool_result":
        failed = event["status"] == "error" or None
        return plain.result(event["tool_id"], None, event.get("output") or error or "", failed)
    if kind == "error" and event["severity"] == "warning":
        return plain.passed_over("notes from the harness")
    # A status of "success" says that the program ended, not that the task was solved.
    is_fault = kind == "error" or event.get("status") == "error"
    return plain.fault(error or event.get("message") or "error") if is_fault else None
