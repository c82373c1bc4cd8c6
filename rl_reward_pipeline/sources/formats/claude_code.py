"""Claude Code's event stream and session files: many lines make one run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.plain import content_text
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.claude_files import sessions_of, subagents_of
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

_Id = str | None
_SESSION_KEYS = ("session_id", "sessionId")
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
    if origin.folder and any(one.is_relative_to(origin.folder) for one in sessions_of(origin.path)):
        return  # it is read with its session
    sessions, resumes = _by_session(events)
    for file in subagents_of(origin.path):
        lines = list(filter(recognises, records_in([file], origin)))
        owner = next(filter(None, map(_session_of, lines)), None)
        if owner in resumes:
            _insert(lines, sessions[resumes[owner]])
    for session, own_events in sessions.items():
        names = tuple(one for one, first in resumes.items() if first == session)
        reader = _Session(Draft(name, Transcript(), key=session or "", aliases=names))
        for event in own_events:
            reader.add(event)
        yield reader.draft


def _by_session(events: list[Fields]) -> tuple[dict[_Id, list[Fields]], dict[_Id, _Id]]:
    """With the session that each one goes on from: a resumed one may have a new id."""
    sessions: dict[_Id, list[Fields]] = defaultdict(list)
    resumes: dict[_Id, _Id] = {}
    by_line: dict[_Id, _Id] = {}
    session = next(filter(None, map(_session_of, events)), None)
    for event in events:
        session = _session_of(event) or session
        parent = as_name(first_of(event, "parentUuid", "logicalParentUuid"))
        if session not in resumes and ("message" in event or parent):
            resumes[session] = by_line.get(parent, session) if parent else session
        first = by_line[as_name(event.get("uuid"))] = resumes.get(session, session)
        sessions[first].append(event)
    for later, first in resumes.items():
        if later != first:  # the bookkeeping that came before its first message
            sessions[first] += sessions.pop(later, ())
    return sessions, {one: one for one in sessions} | resumes


def _session_of(event: Fields) -> str | None:
    return as_name(first_of(event, *_SESSION_KEYS))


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
        if line and message and not self.draft.session:
            self.draft.session = f"{line} {as_text(event.get('timestamp'))}"
            if (parent := as_name(event.get("parentUuid"))) and parent not in self._lines:
                self._transcript.passed_over["starts of sessions that are not in their file"] += 1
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
