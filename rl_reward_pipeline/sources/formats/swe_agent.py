"""SWE-agent's `.traj`: actions with their observations, and the chat that led to them."""

import json
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from rl_reward_pipeline.sources.dialects.plain import role_of
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import add_context, read_chat
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript, Turn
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

name, version = "swe_agent", 1


_EDITS = ("edit", "insert")
_OWN_COMMANDS = (
    *("create", "open", "goto", "scroll_up", "scroll_down", "submit", "str_replace_editor"),
    *("find_file", "search_dir", "search_file", *_EDITS),
)
_HARNESS_FAULTS = ("exit_error", "exit_api", "exit_environment", "early_exit")


def recognises(record: Any) -> bool:
    steps, history = objects_in(dig(record, "trajectory")), objects_in(dig(record, "history"))
    if steps:
        return {"action", "observation"} <= steps[0].keys()
    return bool(history) and "role" in history[0] and "agent" in history[0]


def read(record: Fields, origin: Origin) -> Iterator[Draft]:
    history = [entry for entry in objects_in(record.get("history")) if not entry.get("is_demo")]
    steps = objects_in(record.get("trajectory"))
    draft = Draft(
        name,
        _from_steps(steps, history) if steps else read_chat(history).transcript,
        key="",
        task_id=instance_name(origin.path) or as_name(record.get("instance_id")),
        agent=as_name(history[0].get("agent")) if history else None,
        record=record,
    )
    note_ending(draft, dig(record, "info", "exit_status"))
    yield draft


def note_ending(draft: Draft, exit_status: object) -> None:
    status = as_text(exit_status)
    draft.error = None if status in ("", "submitted") else status
    draft.harness_failed = any(fault in status for fault in _HARNESS_FAULTS)


def instance_name(path: Path) -> str | None:
    """Both SWE agents name a file for its instance: `NAME.traj` or `NAME.traj.json`."""
    name, mark, _ = path.name.rpartition(".traj")
    return name if mark else None


def _from_steps(steps: list[Fields], history: list[Fields]) -> Transcript:
    transcript = Transcript()
    for message in takewhile(lambda entry: role_of(entry) != "assistant", history):
        add_context(transcript, message)
    for step in steps:
        turn = transcript.begin_turn()
        turn.texts.append(as_text(first_of(step, "thought", "response")))
        open_file = as_name(as_object(embedded_json(step.get("state"))).get("open_file"))
        add_action(transcript, turn, as_text(step.get("action")), open_file)
        transcript.answer(None, as_text(step.get("observation")))
    return transcript


def add_action(
    transcript: Transcript, turn: Turn, action: str, open_file: str | None = None
) -> None:
    """An action is a line for the shell, or one of SWE-agent's own commands."""
    if not (words := action.split(maxsplit=3)):
        return
    tool = words[0] if words[0] in _OWN_COMMANDS else "bash"
    arguments = json.dumps({"command": action.strip()}, ensure_ascii=False)
    transcript.add_calls(turn, [DraftCall(None, tool, arguments)])
    if tool in _EDITS:
        turn.kind_and_target = "search_replace", open_file if open_file != "n/a" else None
    elif tool == "create" and len(words) > 1:
        turn.kind_and_target = "file_write", words[1].strip("\"'")
    elif tool == "str_replace_editor" and len(words) > 2 and words[1] != "view":
        turn.kind_and_target = "file_write" if words[1] == "create" else "search_replace", words[2]
