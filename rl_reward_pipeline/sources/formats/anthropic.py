"""Anthropic messages: content blocks under `messages`, or a recorded `{request, response}`."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.messages import (
    checked_messages,
    note_token_count,
    read_messages,
)
from rl_reward_pipeline.sources.values import Fields, as_object, dig, objects_in


def recognises(record: Any) -> bool:
    fields = as_object(record)
    if dig(fields, "response", "type") == "message":
        return "messages" in as_object(fields.get("request"))
    return "messages" in fields and ("system" in fields or _has_own_blocks(fields["messages"]))


def read(record: Fields, origin: Origin) -> Iterator[Draft]:
    fields = as_object(record.get("request")) | record
    system = [{"role": "system", "content": fields["system"]}] if fields.get("system") else []
    response = as_object(record.get("response"))
    reply = [{"content": response["content"], "role": "assistant"}] if "content" in response else []
    transcript = read_messages([*system, *checked_messages(fields["messages"]), *reply])
    if reply:
        note_token_count(transcript.turns[-1], dig(response, "usage", "output_tokens"))
    yield with_fields("anthropic", transcript, fields)


def _has_own_blocks(messages: object) -> bool:
    return any(
        block.get("type") in ("tool_use", "tool_result", "thinking")
        for message in objects_in(messages)
        if isinstance(message.get("content"), list)
        for block in objects_in(message["content"])
    )
