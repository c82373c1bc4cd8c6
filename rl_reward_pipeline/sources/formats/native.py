"""The native record: `{id, task_id, outcome, agent, finished_at, messages}`."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects.payloads import reply_after
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import is_harness_fault
from rl_reward_pipeline.sources.messages import Chat, read_chat
from rl_reward_pipeline.sources.outcome_table import RUN_KEYS
from rl_reward_pipeline.sources.records import Record, decode_record
from rl_reward_pipeline.sources.tables import column_name
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, dig, first_of

name, version = "native", 1

_TASK_KEYS = ("task_id", "instance_id", "task_name", "example_id", "question_id", "problem_id")
_SESSION_KEYS = ("conversation_id", "thread_id", "session_id")


def recognises(record: Any) -> bool:
    return "messages" in as_object(record)


def read(record: Fields, origin: Origin) -> Iterator[Draft]:
    messages = parsed(record["messages"])
    if reply := reply_after(messages, record.get("response")):
        messages = [*messages, *reply]
    chat = read_chat(messages)
    yield with_fields(chat.dialect or name, chat, record)


def with_fields(format_name: str, chat: Chat, record: Fields) -> Draft:
    """A draft with the native record's fields, which any wrapper around messages may carry."""
    tools = parsed(record.get("tools"))
    draft = Draft(
        format_name, chat.transcript, details={"tools": tools}, as_written=chat.as_written
    )
    draft.error, draft.harness_failed = chat.fault, is_harness_fault(chat.fault)
    fill_in(draft, record)
    draft.finished_at = draft.finished_at or chat.last_time
    return draft


def fill_in(draft: Draft, record: Fields) -> None:
    """Gives a draft what it lacks and the record around it says."""
    fields = {column_name(key): value for key, value in record.items()} | record
    draft.id = draft.id or as_name(fields.get("id"))
    if not draft.task_id:
        draft.task_id, draft.task_is_implied = task_in(fields), fields.get("task_id") is None
    agent = dig(fields, "agent", "name") or first_of(fields, "agent", "model")
    draft.agent = draft.agent or as_name(agent)
    draft.finished_at = draft.finished_at or fields.get("finished_at")
    draft.record = record | draft.record
    draft.table_names += tuple(as_name(fields[key]) for key in RUN_KEYS if key in fields)
    if draft.key is None and (session := as_name(first_of(fields, *_SESSION_KEYS))):
        draft.session = draft.session or session


def task_in(fields: Fields) -> str | None:
    return as_name(first_of(fields, *_TASK_KEYS))


def parsed(value: Any) -> Any:
    """Tables keep lists and objects as JSON text, which has the limits of any other record."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    record = decode_record(value.encode(errors="surrogatepass"), None)
    return record.value if isinstance(record, Record) else value
