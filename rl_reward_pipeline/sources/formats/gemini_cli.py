"""Gemini CLI's sessions: one document, or a header with messages and updates as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import gemini, plain
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, objects_in

name, version = "gemini_cli", 1


def recognises(record: Any) -> bool:
    fields = as_object(record)
    is_update = "$set" in fields or "$rewindTo" in fields
    return _is_header(fields) or is_update or gemini.is_cli_message(fields)


def read(records: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    sessions: dict[str | None, list[Fields]] = defaultdict(list)
    session = None
    for record in records:
        session = as_name(record["sessionId"]) if _is_header(record) else session
        sessions[session].append(record)
    return each_run(sessions.values(), "session", _draft)


def _is_header(fields: Fields) -> bool:
    return "projectHash" in fields and "sessionId" in fields


def _draft(records: list[Fields]) -> Draft:
    header: Fields = {}
    messages: dict[object, Fields] = {}  # a message is written again as it grows
    undone = 0
    for record in records:
        update = record if _is_header(record) else as_object(record.get("$set"))
        header |= update
        for message in [record] if "type" in record else objects_in(update.get("messages")):
            messages[as_name(message.get("id")) or len(messages)] = message
        target = as_name(record.get("$rewindTo"))
        while target in messages:
            messages.popitem()
            undone += 1
    notes = [plain.passed_over("messages that the user took back")] * undone
    draft = with_fields(name, read_chat([*notes, *messages.values()]), header)
    draft.id, draft.key = as_name(header.get("sessionId")), ""
    draft.agent = next(filter(None, (as_name(one.get("model")) for one in messages.values())), None)
    return draft
