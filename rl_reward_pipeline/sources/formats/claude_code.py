"""Claude Code's event stream and session files: many lines make one run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import add_message, extend_turn, note_token_count
from rl_reward_pipeline.sources.transcript import Transcript, Turn
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
)

name, version = "claude_code", 1


_SESSION_KEYS = ("session_id", "sessionId")
_BOOKKEEPING_KEYS = ("leafUuid", "messageId")


def recognises(record: Any) -> bool:
    fields = as_object(record)
    if "type" not in fields or "messages" in fields:
        return False
    is_message = fields["type"] in ("assistant", "user") and "message" in fields
    is_frame = fields["type"] in ("system", "result") and "subtype" in fields
    return is_message or is_frame or any(key in fields for key in _SESSION_KEYS + _BOOKKEEPING_KEYS)


def read(events: list[Fields], origin: Origin) -> Iterator[Draft]:
    if not any("message" in event for event in events):
        raise DataError("unknown format: the file has events, but none holds a message")
    sessions: dict[str | None, list[Fields]] = defaultdict(list)
    session = next(filter(None, map(_session_of, events)), None)
    for event in events:
        session = _session_of(event) or session
        sessions[session].append(event)
    for session, own_events in sessions.items():
        draft = Draft(name, _transcript(own_events), key=session or "", aliases=(session,))
        for event in own_events:
            _note(draft, event)
        yield draft


def _session_of(event: Fields) -> str | None:
    return as_name(first_of(event, *_SESSION_KEYS))


def _transcript(events: list[Fields]) -> Transcript:
    transcript = Transcript()
    replies: dict[str | None, Turn] = {}
    subagents: dict[str | None, str | None] = {}
    for event in events:
        message = as_object(event.get("message"))
        parent = as_name(event.get("parent_tool_use_id"))
        if event["type"] == "user" and message:
            add_message(transcript, message | {"role": "user"})
        elif event["type"] == "assistant" and message:
            # One reply spans several lines, which share its id.
            reply_id = as_name(message.get("id"))
            if reply_id is None or reply_id not in replies:
                agent = parent and (subagents.get(parent) or "subagent")
                replies[reply_id] = transcript.begin_turn(agent)
            extend_turn(transcript, replies[reply_id], message)
            note_token_count(replies[reply_id], dig(message, "usage", "output_tokens"))
            for block in objects_in(message.get("content")):
                subagents[as_name(block.get("id"))] = as_name(dig(block, "input", "subagent_type"))
    return transcript


def _note(draft: Draft, event: Fields) -> None:
    draft.agent = draft.agent or as_name(event.get("model") or dig(event, "message", "model"))
    draft.finished_at = event.get("timestamp") or draft.finished_at
    # A result of "success" says that the program ended, not that the task was solved.
    if event["type"] == "result" and (event.get("is_error") or event.get("subtype") != "success"):
        draft.error = as_text(event.get("result") or event.get("subtype"))
        draft.harness_failed = event.get("subtype") == "error_during_execution"
