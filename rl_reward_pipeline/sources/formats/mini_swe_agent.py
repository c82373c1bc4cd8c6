"""mini-swe-agent's `.traj.json`: chat in which every reply runs shell commands."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects.payloads import response_messages
from rl_reward_pipeline.sources.dialects.plain import content_text, role_of
from rl_reward_pipeline.sources.dialects.translation import as_chat, is_conversation
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.swe_agent import instance_name
from rl_reward_pipeline.sources.messages import add_message, extend_turn, note_token_count
from rl_reward_pipeline.sources.transcript import DraftCall, Transcript
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, dig, objects_in

name, version = "mini_swe_agent", 1


_FENCE = re.compile(r"```(?:mswea_bash_command|bash)[ \t]*\r?\n")
# Any other status is the name of an exception that the harness or the model's server raised.
_AGENT_ENDINGS = (
    *("", "Submitted", "LimitsExceeded", "TimeExceeded", "ContextWindowExceededError"),
    *("FormatError", "RepeatedFormatError"),
)


def recognises(record: Any) -> bool:
    if is_conversation(record):
        texts = (content_text(message.get("content")) for message in objects_in(record))
        return any("```mswea_bash" in text or text.startswith("<returncode>") for text in texts)
    marked = as_text(dig(record, "trajectory_format")).startswith("mini-swe-agent")
    return marked or dig(record, "info", "mini_version") is not None


def read(record: Any, origin: Origin) -> Iterator[Draft]:
    messages, _ = as_chat(record if isinstance(record, list) else record.get("messages"))
    transcript = Transcript()
    for message in messages:
        _add(transcript, message)
    last = messages[-1] if messages else {}
    status = as_text(dig(record, "info", "exit_status") or dig(last, "extra", "exit_status"))
    times = [dig(message, "extra", "timestamp") for message in reversed(messages)]
    own_file = instance_name(origin.path)
    yield Draft(
        name,
        transcript,
        key="" if own_file else None,
        task_id=as_name(dig(record, "instance_id")) or own_file,
        agent=as_name(dig(record, "info", "config", "model", "model_name")),
        finished_at=next(filter(None, times), None),
        error=None if status in ("", "Submitted") else status,
        harness_failed=status not in _AGENT_ENDINGS,
        record=as_object(record),
    )


def _add(transcript: Transcript, message: Fields) -> None:
    role, extra = role_of(message), as_object(message.get("extra"))
    calls = transcript.turns[-1].calls if transcript.turns else []
    if role == "assistant":
        add_message(transcript, message)
        turn = transcript.turns[-1]
        note_token_count(turn, dig(extra, "response", "usage", "completion_tokens"))
        if not turn.calls:
            commands = [action.get("command") for action in objects_in(extra.get("actions"))]
            transcript.add_calls(turn, map(_shell_call, commands or _fenced(message)))
    elif extra.get("interrupt_type") == "FormatError":
        _add_unusable_reply(transcript, extra)
        transcript.answer(None, content_text(message.get("content")), True)
    elif role == "tool" or (role == "user" and calls and calls[-1].result is None):
        failed = bool(extra["returncode"]) if "returncode" in extra else None
        transcript.answer(
            as_name(message.get("tool_call_id")),
            content_text(message.get("content")),
            True if extra.get("exception_info") else failed,
        )
    elif role != "exit":
        add_message(transcript, message)


def _add_unusable_reply(transcript: Transcript, extra: Fields) -> None:
    """Version 2 keeps a reply that it could not parse only within its complaint."""
    reply = response_messages(extra.get("response") or extra.get("model_response"))
    last = transcript.turns[-1] if transcript.turns else None
    if last is None or last.replies or any(call.result is not None for call in last.calls):
        turn = transcript.begin_turn()
        for piece in as_chat(reply, "assistant")[0]:
            extend_turn(transcript, turn, piece)


def _fenced(message: Fields) -> list[str]:
    """The harness runs a reply's command only if there is exactly one."""
    _, *fences = _FENCE.split(content_text(message.get("content")))
    return [fences[0].partition("\n```")[0].strip()] if len(fences) == 1 else []


def _shell_call(command: object) -> DraftCall:
    return DraftCall(None, "bash", json.dumps({"command": as_text(command)}, ensure_ascii=False))
