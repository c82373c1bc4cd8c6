"""A trace as a run, whoever recorded it: each model call is a step, and tool spans answer it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import gemini, plain
from rl_reward_pipeline.sources.dialects.text_calls import lift_text_calls
from rl_reward_pipeline.sources.dialects.translation import as_chat, is_message
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import is_harness_fault
from rl_reward_pipeline.sources.messages import (
    add_context,
    add_message,
    extend_turn,
    note_token_count,
    results_in,
)
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript, Turn
from rl_reward_pipeline.sources.values import Fields, as_text, embedded_json

SpanKind = Literal["model", "tool", "agent", "grader", "other"]

_NOT_RECORDED = "{}"  # ADK's stand-in for a result, which the next request may have
_MAX_ANCESTORS = 200
_MAX_WAITING = 1000  # calls that a tool span may still answer


@dataclass(slots=True)
class Span:
    id: str | None
    parent_id: str | None
    kind: SpanKind
    name: str = ""  # a tool's own
    agent: str | None = None
    end: datetime | None = None
    failed: bool | None = None
    error: str = ""
    # Of a model call. Messages may be in any dialect.
    prompt: list[Fields] = field(default_factory=list)
    reply: list[Fields] = field(default_factory=list)
    reply_id: str | None = None
    model: str | None = None
    tokens: Any = None
    # Of a tool.
    call_id: str | None = None
    arguments: Any = None
    output: Any = None


def with_steps(traces: dict[str, list[Span]], origin: Origin, remedy: str) -> list[str]:
    """The ids of the traces in which a model replied."""
    ids = [key for key, spans in traces.items() if any(span.reply for span in spans)]
    if not ids:
        raise DataError(remedy)
    if len(ids) < len(traces):
        origin.passed_over["traces without a model's reply"] += len(traces) - len(ids)
    return ids


def read_trace(format_name: str, trace_id: str, spans: list[Span]) -> Draft:
    """The spans are in the order in which they began."""
    trace = _Trace(spans)
    for span in spans:
        trace.add(span)
    transcript = trace.transcript
    lift_text_calls(transcript)
    if not transcript.turns:
        raise DataError("only an evaluator's model calls are in it")
    error = trace.error
    ends = [span.end for span in spans if span.end]
    return Draft(
        format_name,
        transcript,
        key=trace_id,
        agent=transcript.turns[0].agent or next((one.model for one in spans if one.model), None),
        finished_at=max(ends).isoformat() if ends else None,
        error=error or next((one.error for one in spans if one.error and not one.parent_id), None),
        harness_failed=is_harness_fault(error),
        aliases=(trace_id,),
    )


def agent_in(span_name: str) -> str | None:
    """Frameworks put the operation before the agent's name."""
    named = re.fullmatch(r"(?:agent_run|invoke_agent) \[?(.+?)\]?", span_name)
    return named[1] if named else span_name or None


class _Trace:
    def __init__(self, spans: list[Span]) -> None:
        self.transcript = Transcript()
        self.error: str | None = None  # of a model call that no other made up for
        self._by_id = {span.id: span for span in spans if span.id}
        self._turns = {id(span): self._turn(span) for span in spans if span.reply}
        self._copies = self._find_copies(spans)
        self._waiting: list[DraftCall] = []
        self._answered: set[int] = set()  # the calls whose tool span has been seen
        self._names_calls = False  # whether the latest reply did

    def add(self, span: Span) -> None:
        if span.kind == "model":
            self._add_model_call(span)
        elif span.kind == "tool" or (span.kind == "other" and (span.output or span.failed)):
            self._add_tool_run(span)

    def _ancestors(self, span: Span) -> Iterator[Span]:
        for _ in range(_MAX_ANCESTORS):
            if span.parent_id not in self._by_id or span.parent_id == span.id:
                return
            span = self._by_id[span.parent_id]
            yield span

    def _find_copies(self, spans: list[Span]) -> set[int]:
        """A framework and the model's client may each trace a call, often one inside the other."""
        within: dict[int, list[Span]] = {}
        for span in (span for span in spans if id(span) in self._turns):
            for outer in self._ancestors(span):
                if outer.kind in ("tool", "agent"):
                    break
                if id(outer) in self._turns:
                    within.setdefault(id(outer), []).append(span)
        copies: set[int] = set()
        for key, inner in within.items():
            own, turns = self._turns[key], [self._turns[id(span)] for span in inner]
            if _tools(own) <= {tool for turn in turns for tool in _tools(turn)}:
                copies.add(key)
            elif len(turns) == 1 and not turns[0].calls and _words(turns[0]) == _words(own):
                copies.add(id(inner[0]))  # it says less than the span around it
        seen = set()
        for span in spans:
            if span.reply_id and id(span) in self._turns and id(span) not in copies:
                turn = self._turns[id(span)]
                said = span.reply_id, _words(turn), *((one.id, one.arguments) for one in turn.calls)
                copies |= {id(span)} if said in seen else set()
                seen.add(said)
        return copies

    def _turn(self, span: Span) -> Turn:
        scratch = Transcript()
        turn = scratch.begin_turn()
        for message in as_chat(span.reply, "assistant")[0]:
            if message["role"] in ("tool", plain.PASSED_OVER, plain.FAULT):
                add_message(scratch, message)
            else:
                extend_turn(scratch, turn, message)
        note_token_count(turn, span.tokens)
        self.transcript.passed_over.update(scratch.passed_over)
        return turn

    def _add_model_call(self, span: Span) -> None:
        transcript, above = self.transcript, list(self._ancestors(span))
        if id(span) in self._copies:
            transcript.passed_over["model calls that were traced twice"] += 1
            return
        if any(one.kind == "grader" for one in above):
            transcript.passed_over["model calls of an evaluator or a guardrail"] += 1
            return
        agent = next((one.agent for one in (span, *above) if one.agent), None)
        if transcript.turns:
            self._add_news(span, agent)
        if not span.reply:
            if span.failed:
                self.error = span.error or "the model call failed"
            if span.failed or not any(one.kind == "model" for one in above):
                transcript.passed_over["model calls without a recorded reply"] += 1
            return
        if not transcript.turns:
            for message in as_chat(span.prompt, "user")[0]:
                add_context(transcript, message)
        turn, self.error = self._turns[id(span)], None
        turn.agent, turn.failed = agent, span.failed or None
        transcript.turns.append(turn)
        self._names_calls = bool(turn.calls)
        self._waiting = [call for call in self._waiting if call.result is None] + turn.calls
        del self._waiting[:-_MAX_WAITING]

    def _add_news(self, span: Span, agent: str | None) -> None:
        """Every call repeats the history, so only what follows its last reply is new."""
        messages, latest = as_chat(span.prompt, "user")[0], self.transcript.turns[-1]
        replies = [n for n, message in enumerate(messages) if plain.role_of(message) == "assistant"]
        # Order pairs a result with its call only while one agent goes on from its own last turn.
        goes_on = bool(replies) and agent == latest.agent
        in_order = iter(latest.calls if goes_on else ())
        by_id = {call.id: call for call in self._waiting if call.id}
        heard = {reply.content for reply in latest.replies}  # a retried request repeats them
        for message in messages[replies[-1] + 1 if replies else 0 :]:
            results = results_in(message)
            for call_id, text, failed in results:
                next_call = next(in_order, None)
                if call := by_id.get(call_id or "") or next_call:
                    call.result = text if call.result in (None, _NOT_RECORDED) else call.result
                    call.failed = failed or call.failed
                elif goes_on and not self._names_calls and text not in heard:
                    self.transcript.hear("tool", text)
            is_person = replies and not results and plain.role_of(message) == "user"
            if is_person and (words := plain.content_text(message.get("content"))) not in heard:
                self.transcript.hear("user", words)

    def _add_tool_run(self, span: Span) -> None:
        call_id, text, failed = _outcome_of(span)
        call = self._call_of(span, span.call_id or call_id)
        if call is None and span.kind == "tool":
            call = self._unnamed_call(span)
        if call is not None:
            self._answered.add(id(call))
            call.result, call.failed = text, failed

    def _call_of(self, span: Span, call_id: str | None) -> DraftCall | None:
        """By id, else by name, arguments and order: some libraries give a result another id."""
        waiting = [
            one for one in self._waiting if one.result is None and id(one) not in self._answered
        ]
        if by_id := [call for call in waiting if call_id and call.id == call_id]:
            return by_id[-1]
        if any(call_id and call.id == call_id for call in self._waiting) or self._is_copy(span):
            return None
        names = span.name, re.split(r"[\s:.]", span.name)[-1]
        named = [call for call in waiting if call.name in names]
        arguments = embedded_json(span.arguments)
        alike = (call for call in named if embedded_json(call.arguments) == arguments)
        return next(alike, named[0] if named else None)

    def _is_copy(self, span: Span) -> bool:
        outer = self._by_id.get(span.parent_id or "")
        return outer is not None and outer is not span and outer.name == span.name

    def _unnamed_call(self, span: Span) -> DraftCall | None:
        """An agent that writes code calls its tools from within it."""
        turns = self.transcript.turns
        if turns and not self._names_calls and not self._is_copy(span):
            turns[-1].calls.append(DraftCall(None, span.name, as_text(span.arguments)))
            return turns[-1].calls[-1]
        self.transcript.passed_over["tool spans that answer no call, or one a second time"] += 1
        return None


def _tools(turn: Turn) -> set[str]:
    return {call.name for call in turn.calls}


def _words(turn: Turn) -> str:
    return "".join(turn.texts).strip()


def _outcome_of(span: Span) -> tuple[str | None, str | None, bool | None]:
    """A tool span's call id, result and flag. Its output may be a whole message of a library."""
    value = embedded_json(span.output)
    if is_message(value) and (results := results_in(as_chat([value], "tool")[0][0])):
        call_id, text, failed = results[0]
        return call_id, text, span.failed or failed
    if span.output is None:
        return None, (span.error if span.failed else None), span.failed
    content, failed = gemini.response_text(value)
    text = as_text(span.output) if content is value else plain.content_text(content)
    return None, text, failed or span.failed
