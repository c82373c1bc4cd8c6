"""Rows of `prompt` and `completion`, as verifiers and TRL write their rollouts."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import is_harness_fault
from rl_reward_pipeline.sources.formats.native import parsed, with_fields
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, dig, first_of

name, version = "verifiers", 1

_FOR_THE_GRADER = ("answer", "info")


def recognises(record: Any) -> bool:
    fields = as_object(record)
    return "completion" in fields and "prompt" in fields and "messages" not in fields


def read(row: Fields, origin: Origin) -> Iterator[Draft]:
    shown = [message | {"weight": 0} for message in _messages(row["prompt"], "user")]
    chat = read_chat([*shown, *_messages(row["completion"], "assistant")])
    fields = {key: value for key, value in row.items() if key not in _FOR_THE_GRADER}
    fields["tools"] = first_of(row, "tool_defs", "oai_tools") or dig(row, "info", "oai_tools")
    draft = with_fields(name, chat, fields)
    if "reward" in row and row.get("task_id") is None:
        # Older files call the example `id`, and each of its attempts repeats that.
        example, environment = as_name(first_of(row, "example_id", "id")), as_name(row.get("task"))
        is_named = environment not in (None, "default") and " " not in as_text(environment)
        draft.id = draft.id if "example_id" in row else None
        draft.task_id = f"{environment}/{example}" if example and is_named else example
        draft.aliases = (example,)
    if row.get("error"):
        draft.error = as_text(row["error"])
        draft.harness_failed = is_harness_fault(draft.error)
    yield draft


def _messages(value: Any, role: str) -> list[Fields]:
    listed = parsed(value)
    if isinstance(listed, list) and all(isinstance(one, dict) for one in listed):
        return listed
    return [plain.said(role, value)] if value else []
