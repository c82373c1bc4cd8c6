"""ART trajectory groups: one group a line of JSON Lines, or one trajectory a row of Parquet."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.sources.dialects.plain import role_of
from rl_reward_pipeline.sources.dialects.translation import as_chat
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import (
    add_context,
    add_message,
    token_details,
)
from rl_reward_pipeline.sources.records import BadRecord, Record, decode_record
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    embedded_json,
    first_of,
    objects_in,
)

name, version = "art", 1


def recognises(record: Any) -> bool:
    members = objects_in(dig(record, "trajectories")) or [as_object(record)]
    return "messages_and_choices" in members[0] or "exchanges" in members[0]


def read(record: Fields, origin: Origin) -> Iterator[Draft | DataError]:
    members = objects_in(record.get("trajectories")) or [record]
    # ART compares a group's members with each other, whatever their metadata calls the task.
    group = as_name(record.get("group_index")) or _group_key(members)
    named = {_task_name(member) or _task_name(record) for member in members}
    task_id = (named.pop() if len(named) == 1 else None) or f"{origin.scope}:{group}"
    if raised := objects_in(record.get("exceptions")):
        origin.passed_over["rollouts that raised, and left no trajectory"] += len(raised)
    return each_run(members, "trajectory", lambda member: _draft(member, task_id))


def row_record(row: Fields, number: int) -> Record | BadRecord:
    """A row of Parquet as a group of one."""
    if row.get("trajectory_json"):
        text = row["trajectory_json"]
        record = decode_record(text if isinstance(text, bytes) else as_text(text).encode(), number)
        if isinstance(record, BadRecord):
            return record
        # What has its default value is left out there, and so is a reward of 0.
        member: Fields = {"messages_and_choices": [], "reward": row.get("reward")}
        member |= as_object(record.value)
    else:
        member = {name: embedded_json(row.get(name)) for name in ("reward", "metadata", "tools")}
        entries = [
            message | {"tool_calls": embedded_json(message.get("tool_calls"))}
            for message in objects_in(row.get("messages"))
        ]
        member["messages_and_choices"] = [
            {"message": entry} if entry.get("trainable") else entry for entry in entries
        ]
    group = as_object(embedded_json(row.get("group_json")))
    return Record(number, group | {"group_index": row["group_index"], "trajectories": [member]})


def _task_name(holder: Fields) -> str | None:
    return as_name(first_of(as_object(holder.get("metadata")), "task_id", "scenario_id"))


def _group_key(members: list[Fields]) -> str:
    said = [first_of(member, "messages_and_choices", "exchanges") for member in members]
    return digest(ascii(said))[:12]


def _draft(member: Fields, task_id: str) -> Draft:
    transcript = Transcript()
    _add_history(transcript, member.get("messages_and_choices") or _from_exchanges(member))
    for history in objects_in(member.get("additional_histories")):
        _add_history(transcript, history.get("messages_and_choices") or [])
    metadata = as_object(member.get("metadata"))
    return Draft(
        name,
        transcript,
        task_id=task_id,
        outcome=member.get("reward"),
        outcome_field="reward",
        agent=as_name(first_of(metadata, "agent", "model")),
        details={"tools": member.get("tools")},
    )


def _add_history(transcript: Transcript, entries: Any) -> None:
    """A choice is the policy's output. A plain assistant message beside choices is context."""
    if not isinstance(entries, list):
        raise DataError("messages_and_choices is not a list")
    choices = [as_object(dig(entry, "message")) for entry in entries]
    messages = [
        choice | {"role": "assistant"} if choice else entry
        for choice, entry in zip(choices, entries, strict=True)
    ]
    has_choices, in_context = any(choices), False
    seen: list[int] = []
    for entry, choice, written in zip(entries, choices, messages, strict=True):
        chat, _ = as_chat([written])
        message = chat[0] if chat else written
        if role_of(message) != "tool":
            in_context = has_choices and not choice and role_of(message) == "assistant"
        for message in chat:
            (add_context if in_context else add_message)(transcript, message)
        if choice and transcript.turns:
            ids = entry.get("prompt_token_ids"), entry.get("token_ids")  # vLLM's additions
            transcript.turns[-1].details |= token_details(*ids, seen)


def _from_exchanges(member: Fields) -> list[Fields]:
    """Recorded API calls as one history. Each request repeats what came before it."""
    exchanges = member.get("exchanges")
    entries: list[Fields] = []
    for exchange in objects_in(dig(exchanges, "chat_completions") or dig(exchanges, "messages")):
        request = objects_in(dig(exchange, "request", "messages"))
        spoken = [index for index, message in enumerate(request) if role_of(message) == "assistant"]
        entries += request[spoken[-1] + 1 :] if entries and spoken else request
        response = as_object(exchange.get("response"))
        entries += objects_in(response.get("choices"))[:1] or [{"message": response}]
    if not entries and any(as_object(exchanges).values()):
        raise DataError("only Chat Completions and Anthropic Messages exchanges are read")
    return entries
