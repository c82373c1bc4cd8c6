"""Anthropic messages: content blocks under `messages`, or a recorded `{request, response}`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects.payloads import reply_after
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import parsed, with_fields
from rl_reward_pipeline.sources.messages import note_token_count, read_chat
from rl_reward_pipeline.sources.values import (
    Fields,
    as_object,
    as_text,
    dig,
    embedded_json,
    objects_in,
)

name, version = "anthropic", 1


_DELTA_FIELDS = {"text": "text", "thinking": "thinking", "partial_json": "input"}


def recognises(record: Any) -> bool:
    fields = as_object(record)
    if _is_streamed(fields.get("response")) or dig(fields, "response", "type") == "message":
        return "messages" in as_object(fields.get("request"))
    return "messages" in fields and ("system" in fields or _has_own_blocks(fields["messages"]))


def read(record: Fields, origin: Origin) -> Iterator[Draft]:
    fields = as_object(record.get("request")) | record
    system = [{"role": "system", "content": fields["system"]}] if fields.get("system") else []
    recorded = record.get("response")
    response = _assembled(as_text(recorded)) if _is_streamed(recorded) else as_object(recorded)
    reply = [{"content": response["content"], "role": "assistant"}] if "content" in response else []
    messages = parsed(fields["messages"])
    reply = reply or reply_after(messages, response)
    chat = read_chat([*system, *messages, *reply] if isinstance(messages, list) else messages)
    if reply and chat.transcript.turns:
        note_token_count(chat.transcript.turns[-1], dig(response, "usage", "output_tokens"))
    yield with_fields(chat.dialect or name, chat, fields)


def _is_streamed(response: object) -> bool:
    return isinstance(response, str) and "message_start" in response[:200]


def _assembled(stream: str) -> Fields:
    """The message that a recording of server-sent events spells out, piece by piece."""
    blocks: dict[str, Fields] = {}
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    usage = None
    for line in stream.split("\n"):
        event = as_object(embedded_json(line[5:])) if line.startswith("data:") else {}
        index, delta = as_text(event.get("index")), as_object(event.get("delta"))
        usage = event.get("usage") or usage
        if event.get("type") == "content_block_start":
            blocks[index] = as_object(event.get("content_block"))
        for name, field in _DELTA_FIELDS.items():
            if delta.get(name) and index in blocks:
                pieces[index, field].append(as_text(delta[name]))
    for (index, field), texts in pieces.items():
        blocks[index][field] = "".join(texts)
    return {"content": list(blocks.values()), "usage": usage}


def _has_own_blocks(messages: object) -> bool:
    return any(
        block.get("type") in ("tool_use", "tool_result", "thinking")
        for message in (messages if isinstance(messages, list) else ())
        if isinstance(message, dict) and isinstance(message.get("content"), list)
        for block in objects_in(message["content"])
    )
