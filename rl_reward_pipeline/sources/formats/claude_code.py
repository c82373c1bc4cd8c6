"""Claude Code's event stream and session files: many lines make one run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.plain import content_text
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import is_harness_fault
from rl_reward_pipeline.sources.formats.related import records_in
from rl_reward_pipeline.sources.messages import add_message, extend_turn, note_token_count
from rl_reward_pipeline.sources.outcomes import server_fault
from rl_reward_pipeline.sources.transcript import Transcript, Turn
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
)

name, version = "claude_code", 1


_SESSION_KEYS = ("session_id", "sessionId")
_SESSION_FILE = re.compile(r"(?!agent-)[\w-]{1,100}\.jsonl")
_SESSION_FIELD = re.compile(rb'"sessionId":\s*"([\w-]{1,100})"')
_BOOKKEEPING_KEYS = ("leafUuid", "messageId")


def recognises(record: Any) -> bool:
    fields = as_object(record)
    if "type" not in fields or "messages" in fields or "role" in fields:
        return False
    is_message = fields["type"] in ("assistant", "user") and "message" in fields
    is_frame = fields["type"] in ("system", "result") and "subtype" in fields
    return is_message or is_frame or any(key in fields for key in _SESSION_KEYS + _BOOKKEEPING_KEYS)


def read(events: list[Fields], origin: Origin) -> Iterator[Draft]:
    if not any("message" in event for event in events):
        raise DataError("unknown format: the file has events, but none holds a message")
    sessions: dict[str | None, list[Fields]] = defaultdict(list)
    session = next(filter(None, map(_session_of, events)), None)
    if _is_read_with_its_session(origin, session):
        return
    for event in events:
        session = _session_of(event) or session
        sessions[session].append(event)
    for file in _subagent_files(origin.path):
        lines = list(filter(recognises, records_in([file], origin)))
        owner = next(filter(None, map(_session_of, lines)), None)
        if owner in sessions:
            _insert(lines, sessions[owner])
    for session, own_events in sessions.items():
        reader = _Session(Draft(name, Transcript(), key=session or "", aliases=(session,)))
        for event in own_events:
            reader.add(event)
        yield reader.draft


def companions(path: Path) -> list[Path]:
    return [*_subagent_files(path), *_session_files(path, None)]


def _session_of(event: Fields) -> str | None:
    return as_name(first_of(event, *_SESSION_KEYS))


def _subagent_files(path: Path) -> list[Path]:
    """They lie under `SESSION/subagents/`, or in older versions beside `SESSION.jsonl`."""
    if not _SESSION_FILE.fullmatch(path.name):
        return []
    below = sorted((path.with_suffix("") / "subagents").rglob("agent-*.jsonl"))
    return [*below, *_beside(path.parent, path.parent.stat().st_mtime_ns).get(path.stem, ())]


@lru_cache(maxsize=4)  # every session of a folder asks
def _beside(folder: Path, modified: int) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in sorted(folder.glob("agent-*.jsonl")):
        with suppress(OSError), path.open("rb") as file:
            if named := _SESSION_FIELD.search(file.read(4096)):
                files[named[1].decode()].append(path)
    return files


def _session_files(path: Path, session: str | None) -> list[Path]:
    """Where the session of a sub-agent's file would be."""
    if not path.match("agent-*.jsonl"):
        return []
    above = [up.parent for up in path.parents if up.name == "subagents"]
    files = [up.parent / f"{up.name}.jsonl" for up in above[:1]]
    return files or ([path.parent / f"{session}.jsonl"] if session else [])


def _is_read_with_its_session(origin: Origin, session: str | None) -> bool:
    return any(
        _SESSION_FILE.fullmatch(f"{session}.jsonl")
        and origin.folder
        and file.is_relative_to(origin.folder)
        and file.is_file()
        and origin.path in _subagent_files(file)
        for file in _session_files(origin.path, session)
    )


def _insert(lines: list[Fields], events: list[Fields]) -> None:
    """A sub-agent's lines go in together, at the time when it began."""
    start = as_text(lines[0].get("timestamp"))
    later = (
        n for n, event in enumerate(events) if start and as_text(event.get("timestamp")) > start
    )
    place = next(later, len(events))
    while 0 < place < len(events) and events[place].get("isSidechain"):
        place += 1
    events[place:place] = lines


class _Session:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._transcript = draft.transcript
        self._replies: dict[str | None, Turn] = {}
        self._lines: set[str | None] = set()
        self._answered: set[str | None] = set()
        self._subagents: dict[str | None, str | None] = {}  # by call, by prompt and by agent id

    def add(self, event: Fields) -> None:
        message, line = as_object(event.get("message")), as_name(event.get("uuid"))
        if line and line in self._lines:
            self._transcript.passed_over["lines that were written twice"] += 1
            return
        self._lines.add(line)
        if line and message and not self.draft.began_with:
            self.draft.began_with = f"{line} {as_text(event.get('timestamp'))}"
        self.draft.finished_at = event.get("timestamp") or self.draft.finished_at
        if message.get("model") == "<synthetic>" or event.get("isApiErrorMessage"):
            self._transcript.passed_over["notes from the harness"] += 1
            if event.get("isApiErrorMessage") or event.get("error"):
                self._end_with(content_text(message.get("content")))
        elif event["type"] == "user" and message:
            self._add_heard(event, message)
        elif event["type"] == "assistant" and message:
            self._add_reply(event, message)
        elif event["type"] == "result":
            self._add_result(event)
        else:
            self.draft.agent = self.draft.agent or as_name(event.get("model"))
            if event.get("content") or event.get("attachment"):
                self._transcript.passed_over["notes from the harness"] += 1

    def _end_with(self, error: str | None) -> None:
        self.draft.error, self.draft.harness_failed = error, is_harness_fault(error)

    def _add_result(self, event: Fields) -> None:
        # A result of "success" says that the program ended, not that the task was solved.
        if event.get("is_error") or event.get("subtype") != "success":
            self.draft.error = as_text(event.get("result") or event.get("subtype"))
            crashed = event.get("subtype") == "error_during_execution"
            self.draft.harness_failed |= crashed or bool(server_fault({"error": self.draft.error}))

    def _add_heard(self, event: Fields, message: Fields) -> None:
        content = message.get("content")
        if results := {as_name(one.get("tool_use_id")) for one in objects_in(content)} - {None}:
            if results <= self._answered:
                self._transcript.passed_over["lines that were written twice"] += 1
                return
            self._answered |= results
        elif self._subagent(event) and (kind := self._subagents.get(content_text(content))):
            self._subagents[as_name(event.get("agentId"))] = kind
            return  # a sub-agent's task, which the call that began it holds already
        is_note = event.get("isMeta") or event.get("isCompactSummary")
        add_message(self._transcript, message | {"role": "system" if is_note else "user"})

    def _add_reply(self, event: Fields, message: Fields) -> None:
        reply_id = as_name(message.get("id"))
        if reply_id is None or reply_id not in self._replies:  # one reply spans several lines
            self._replies[reply_id] = self._transcript.begin_turn(self._subagent(event))
        extend_turn(self._transcript, self._replies[reply_id], message)
        note_token_count(self._replies[reply_id], dig(message, "usage", "output_tokens"))
        for block in objects_in(message.get("content")):
            self._answered.discard(as_name(block.get("id")))
            if kind := as_name(dig(block, "input", "subagent_type")):
                self._subagents[as_name(block.get("id"))] = kind
                self._subagents[as_text(dig(block, "input", "prompt"))] = kind
        self.draft.agent = self.draft.agent or as_name(message.get("model"))
        self._end_with(None)

    def _subagent(self, event: Fields) -> str | None:
        caller = as_name(event.get("parent_tool_use_id"))
        if not caller and not event.get("isSidechain"):
            return None
        return self._subagents.get(caller or as_name(event.get("agentId"))) or "subagent"
