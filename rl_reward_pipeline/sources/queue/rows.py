"""A queue row and its dead letter, whatever types the database gave their columns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.values import parse_time

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class DeadLetter:
    reason: str
    sent_at: datetime | None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "DeadLetter":
        times, _ = _times(values, "created_at", "updated_at")
        return cls(text_of(values.get("failure_reason")), max(times.values(), default=None))


@dataclass(frozen=True, slots=True)
class QueueRow:
    """Its text is not yet masked. A column that the table lacks is empty."""

    id: int
    status: str
    title: str
    description: str
    agent: str
    tags: str
    use_rlm: bool
    parameters: Json
    result: Json
    has_artifacts: bool
    error_message: str
    status_message: str
    escalated: bool
    created_at: datetime | None
    started_at: datetime | None
    completed_at: datetime | None
    problems: tuple[str, ...]  # columns that could not be read

    @classmethod
    def of(cls, row_id: int, values: Mapping[str, Any]) -> "QueueRow":
        times, problems = _times(values, "created_at", "started_at", "completed_at")
        objects = {}
        for name in ("parameters", "result"):
            try:
                objects[name] = json_object(values.get(name))
            except DataError as error:
                problems.append(f"its {name} {error}, so it was left out")
        return cls(
            id=row_id,
            status=status_of(values.get("status")),
            title=text_of(values.get("title")),
            description=text_of(values.get("description")),
            agent=text_of(values.get("assigned_jr")).strip(),
            tags=text_of(values.get("tags")),
            use_rlm=text_of(values.get("use_rlm")).lower() in ("1", "t", "true", "yes"),
            parameters=objects.get("parameters", {}),
            result=objects.get("result", {}),
            has_artifacts=text_of(values.get("artifacts")).strip("[]{} ") not in ("", "null"),
            error_message=text_of(values.get("error_message")).strip(),
            status_message=text_of(values.get("status_message")).strip(),
            escalated=bool(whole_number(values.get("escalation_count"))),
            created_at=times.get("created_at"),
            started_at=times.get("started_at"),
            completed_at=times.get("completed_at"),
            problems=tuple(problems),
        )


def json_object(value: object) -> Json:
    """An object from a JSON column, from JSON text, or from JSON text inside a JSON string."""
    try:
        for _ in range(2):
            if isinstance(value, str | bytes):
                value = json.loads(value) if value.strip() else None
    except (ValueError, RecursionError) as error:
        raise DataError("is not valid JSON") from error
    if value is not None and not isinstance(value, dict):
        raise DataError("is not a JSON object")
    return value or {}


def status_of(value: object) -> str:
    return text_of(value).strip().lower()


def whole_number(value: object) -> int | None:
    digits = text_of(value).strip().removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 20 else None


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _times(values: Mapping[str, Any], *names: str) -> tuple[dict[str, datetime], list[str]]:
    """The times that are given, and a line for each that cannot be read."""
    times, problems = {}, []
    for name in names:
        try:
            if time := parse_time(text_of(values.get(name))):
                times[name] = time
        except DataError as error:
            problems.append(f"its {name} was left out: {str(error).partition(', or set')[0]}")
    return times, problems
