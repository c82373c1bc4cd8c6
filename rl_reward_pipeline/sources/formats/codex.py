"""Codex: the rollout files of its sessions, and the events of `codex exec --json`."""

import re
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import plain, responses
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    embedded_json,
    first_of,
    quoted,
)

name, version = "codex", 1

_OPENINGS = ("session_meta", "thread.started")
_ITEMS = ("response_item", "item.completed")
# The first versions wrote bare items between these.
_OLD_FRAMES = ({"id", "timestamp", "instructions"}, {"record_type"})
_STREAM = ("thread.", "turn.", "item.")
_FROM_HARNESS = re.compile(
    r"\s*(?:<(?:environment_context|user_instructions|turn_aborted|subagent_notification|skill)>"
    r"|# AGENTS\.md instructions)"
)
_REFUSED = re.compile(
    r"apply_patch verification failed|(?:exec command|patch) rejected|failed in sandbox"
    r"|failed to parse function arguments|unsupported call|\w+ failed: |execution error"
)


def recognises(record: Any) -> bool:
    fields = as_object(record)
    kind = fields.get("type")
    if "messages" in fields or "messages" in as_object(fields.get("payload")):
        return False
    if not isinstance(kind, str):
        return fields.keys() - {"git"} in _OLD_FRAMES
    is_line = "payload" in fields and "timestamp" in fields
    is_error = kind == "error" and fields.keys() == {"type", "message"}
    return is_line or is_error or kind.startswith(_STREAM) or kind in (*_OPENINGS, *_ITEMS)


def read(lines: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    sessions: list[list[Fields]] = [[]]
    has_items = False
    for line in lines:
        # A fork opens with its own header and then its parent's; a resumed one repeats its own.
        if has_items and line.get("type") in _OPENINGS and _id(line) != _id(sessions[-1][0]):
            sessions.append([])
            has_items = False
        sessions[-1].append(line)
        has_items = has_items or line.get("type") in _ITEMS
    if not any("type" in line for line in lines):
        return iter(())
    return each_run(sessions, "session", _draft)


def _id(line: Fields) -> str | None:
    return as_name(dig(line, "payload", "id") or line.get("thread_id"))


def _draft(lines: list[Fields]) -> Draft:
    items = [item for line in lines for item in _items(line)]
    if not items:
        kinds = ", ".join(sorted({as_text(line.get("type")) for line in lines}))
        raise DataError(f"unknown format: events of the types {quoted(kinds)}, with no message")
    draft = with_fields(name, read_chat(list(responses.translate_all(items))), {})
    draft.id, draft.key = _id(lines[0]) if lines[0].get("type") in _OPENINGS else None, ""
    models = (dig(line, "payload", "model") for line in lines if line.get("type") == "turn_context")
    draft.agent = as_name(next(models, None))
    draft.finished_at = lines[-1].get("timestamp")
    return draft


def _items(line: Fields) -> Iterator[Fields]:
    """Responses API items. `event_msg` lines repeat them, and only their errors are news."""
    kind, payload = line.get("type"), as_object(line.get("payload"))
    if kind == "response_item" and payload.get("type") != "ghost_snapshot":
        yield _recorded(payload)
    elif kind == "item.completed":
        yield from _streamed(as_object(line.get("item")))
    elif kind in ("error", "turn.failed") or (
        kind == "event_msg" and payload.get("type") == "error"
    ):
        yield plain.fault((payload or as_object(line.get("error")) or line).get("message"))
    elif kind == "compacted":
        yield plain.passed_over("summaries of a compacted history")


def _recorded(item: Fields) -> Fields:
    if item.get("role") == "user" and _FROM_HARNESS.match(plain.content_text(item.get("content"))):
        return item | {"role": "system"}
    if not item.get("role") and not responses.recognises(item):
        return plain.passed_over(f"items of the type {quoted(item.get('type'))}")
    output = item.get("output")
    wrapper = as_object(embedded_json(output))
    if (code := dig(wrapper, "metadata", "exit_code")) is not None:
        return item | {"output": wrapper.get("output"), "is_error": code != 0}
    return item | {"is_error": True} if _REFUSED.match(as_text(output)) else item


def _streamed(item: Fields) -> Iterator[Fields]:
    kind = first_of(item, "type", "item_type")
    if kind in ("agent_message", "assistant_message", "reasoning"):
        block = plain.thought if kind == "reasoning" else plain.text
        yield plain.said("assistant", [block(item.get("text"))])
    elif kind in ("command_execution", "file_change", "mcp_tool_call", "web_search"):
        tool = "shell" if kind == "command_execution" else item.get("tool") or kind
        own = {key: item[key] for key in ("command", "changes", "query") if key in item}
        yield plain.said(
            "assistant", [plain.call(item.get("id"), tool, own or item.get("arguments"))]
        )
        failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
        output = first_of(item, "aggregated_output", "result", "error")
        yield plain.result(item.get("id"), tool, output, failed)
    else:
        yield plain.passed_over(f"items of the type {quoted(kind)}")
