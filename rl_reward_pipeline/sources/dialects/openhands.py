"""OpenHands' events: the older `action` and `observation`, and the SDK's `kind`."""

from collections.abc import Iterable, Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
    quoted,
)

name = "openhands"

_SOURCES = ("agent", "user", "environment", "hook")
_NOISE = ("null", "change_agent_state", "agent_state_changed", "ConversationStateUpdateEvent")
_HARNESS_ACTIONS = ("recall", "condensation", "condensation_request")
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_STILL_RUNNING = -1


def recognises(event: Fields) -> bool:
    if event.get("source") not in _SOURCES or event.get("role") is not None:
        return False
    return isinstance(first_of(event, "kind", "action", "observation"), str)


def translate_all(events: Iterable[Fields]) -> Iterator[Fields]:
    asked: set[str | None] = set()  # the agent's own actions, by id
    reply, pending = None, False
    for event in events:
        if not recognises(event):
            yield event
        elif event.get("kind"):
            # Each of a reply's parallel calls is an event.
            joins = bool(reply) and event.get("llm_response_id") == reply
            reply = event.get("llm_response_id") or reply
            yield from (message | {plain.JOINS: joins} for message in _from_sdk(event))
        elif event.get("action"):
            asked |= {as_name(event.get("id"))} if event["source"] == "agent" else set()
            pending = event["source"] == "agent" and event["action"] != "message"
            yield from _action(event)
        elif event.get("observation") == "error" and event.get("cause") is None and not pending:
            yield plain.said("system", event.get("content"))  # about a reply that is not logged
        else:
            pending = pending and event.get("observation") in _NOISE
            yield from _observation(event, asked)


def _action(event: Fields) -> Iterator[Fields]:
    kind, arguments = event["action"], as_object(event.get("args"))
    by_agent = event["source"] == "agent"
    if kind in ("message", "system"):
        role = "system" if kind == "system" else "assistant" if by_agent else "user"
        yield plain.said(role, first_of(arguments, "content") or event.get("message"))
    elif by_agent and kind not in (*_NOISE, *_HARNESS_ACTIONS):
        own = {key: value for key, value in arguments.items() if key != "thought"}
        written = _as_written(as_object(event.get("tool_call_metadata")))
        tool = written.get("name") or _TOOLS.get(as_text(kind), kind)
        call = plain.call(event.get("id"), tool, written.get("arguments") or own)
        yield plain.said("assistant", [plain.text(arguments.get("thought")), call])
    elif kind not in _NOISE:
        yield plain.passed_over(f"actions {quoted(kind)} of the user or the harness")


def _as_written(metadata: Fields) -> Fields:
    """The call in the model's reply, of which `args` is the harness's rewording."""
    for choice in objects_in(dig(metadata, "model_response", "choices")):
        for call in objects_in(dig(choice, "message", "tool_calls")):
            if call.get("id") == metadata.get("tool_call_id"):
                return as_object(call.get("function"))
    return {"name": metadata.get("function_name")}


def _observation(event: Fields, asked: set[str | None]) -> Iterator[Fields]:
    kind, extras = event.get("observation"), as_object(event.get("extras"))
    cause, content = as_name(event.get("cause")), event.get("content")
    if extras.get("agent_state") == "error":
        yield plain.fault(extras.get("reason") or "the agent's state is error")
    elif kind in (*_NOISE, *_HARNESS_ACTIONS):
        return
    elif cause is None or cause in asked:
        failed = kind in ("error", "user_rejected") or extras.get("error") is True
        yield plain.result(cause, None, content, failed or _exit_failed(extras))
    else:
        yield plain.passed_over("results of the user's or the harness's own actions")


def _exit_failed(fields: Fields) -> bool | None:
    code: Any = first_of(fields | as_object(fields.get("metadata")), "exit_code")
    return code != 0 if isinstance(code, int) and code != _STILL_RUNNING else None


def _from_sdk(event: Fields) -> Iterator[Fields]:
    kind, call_id, tool = event["kind"], event.get("tool_call_id"), event.get("tool_name")
    if kind == "SystemPromptEvent":
        yield plain.said("system", dig(event, "system_prompt", "text"))
    elif kind == "MessageEvent":
        role = "assistant" if event["source"] == "agent" else "user"
        yield as_object(event.get("llm_message")) | {"role": role}
    elif kind == "ActionEvent":
        written = as_object(dig(event, "tool_call", "function") or event.get("tool_call"))
        call = plain.call(call_id, tool, written.get("arguments") or event.get("action"))
        words = plain.text(plain.content_text(event.get("thought")))
        yield plain.said("assistant", [plain.thought(event.get("reasoning_content")), words, call])
    elif kind == "ObservationEvent":
        seen = as_object(event.get("observation"))
        failed = bool(seen.get("is_error") or seen.get("error")) or _exit_failed(seen)
        content = first_of(seen, "error", "content", "output")
        yield plain.result(call_id, tool, seen if content is None else content, failed)
    elif kind in ("AgentErrorEvent", "UserRejectObservation"):
        yield plain.result(call_id, tool, first_of(event, "error", "rejection_reason"), True)
    elif kind == "ConversationErrorEvent":
        yield plain.fault(f"{as_text(event.get('code'))}: {as_text(event.get('detail'))}")
    elif kind not in _NOISE:
        yield plain.passed_over(f"events of the kind {quoted(kind)}")
