"""The native record: `{id, task_id, outcome, agent, finished_at, messages}`."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import read_messages
from rl_reward_pipeline.sources.tables import column_name
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, dig, first_of

name, version = "native", 1


def recognises(record: Any) -> bool:
    return "messages" in as_object(record)


def read(record: Fields, origin: Origin) -> Iterator[Draft]:
    yield draft_of(name, record)


def draft_of(format_name: str, record: Fields) -> Draft:
    return with_fields(format_name, read_messages(record["messages"]), record)


def with_fields(format_name: str, transcript: Transcript, record: Fields) -> Draft:
    """A draft with the native record's fields, which any wrapper around messages may carry."""
    given, record = record, {column_name(key): value for key, value in record.items()} | record
    return Draft(
        format_name,
        transcript,
        id=as_name(record.get("id")),
        task_id=as_name(record.get("task_id")),
        record=given,
        agent=as_name(dig(record, "agent", "name") or first_of(record, "agent", "model")),
        finished_at=record.get("finished_at"),
        details={"tools": record.get("tools")},
    )
