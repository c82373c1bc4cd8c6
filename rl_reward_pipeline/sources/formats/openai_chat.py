"""OpenAI chat: a bare list, a list under a key, a recorded exchange, or tau-bench's wrapper."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.messages import (
    add_message,
    checked_messages,
    is_conversation,
    read_messages,
)
from rl_reward_pipeline.sources.values import as_name, as_object, as_text, dig, objects_in

name, version = "openai_chat", 1


def recognises(record: Any) -> bool:
    return _messages(record) is not None


def read(record: Any, origin: Origin) -> Iterator[Draft]:
    fields = as_object(record)
    transcript = read_messages(_messages(record))
    replies = [choice.get("message") for choice in objects_in(dig(record, "response", "choices"))]
    for reply in checked_messages(replies[:1]):
        add_message(transcript, reply)
    draft = with_fields(name, transcript, as_object(fields.get("request")) | fields)
    if draft.task_id and (trial := as_name(fields.get("trial"))):
        draft.key = f"{draft.task_id}-{trial}"
    # tau-bench's `info` holds the expected actions, so only a crash is taken from it.
    if "traj" in fields and (crash := dig(fields, "info", "error")):
        draft.error, draft.harness_failed = as_text(crash), True
    yield draft


def _messages(record: Any) -> Any:
    fields = as_object(record)
    if "traj" in fields:
        return fields["traj"]
    lists = (record, dig(record, "request", "messages"), *fields.values())
    return next(filter(is_conversation, lists), None)
