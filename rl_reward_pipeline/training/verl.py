"""verl's multi-turn fine-tuning set: the successful runs.

verl hands a Parquet row to the chat template as it is, and Parquet gives all the objects of a
column the same keys. Arguments as objects would teach every call the other tools' parameters, as
nulls; as JSON text they are encoded twice. So `messages` holds each call as the model writes it.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
import yaml

from rl_reward_pipeline.core.trajectory import Message, ScoredRun
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection
from rl_reward_pipeline.training.settings import CallSyntax


def sft_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    settings = selection.settings
    for scored in selection.prompted(selection.trusted(task, judged=True)):
        run = scored.trajectory
        if cause := _why_not(scored, settings.min_step_reward):
            selection.left_out[cause] += 1
            continue
        # verl trains on every assistant message, so a greeting cannot stay even as context.
        prompt = [message for message in chat.prompt_of(run) if message["role"] != "assistant"]
        messages = prompt + chat.episode_of(run)
        yield {
            "messages": list(_as_text(messages, settings.call_syntax)),
            "tools": list(map(_in_one_shape, chat.tools_of(run))),
            "messages_json": msgspec.json.encode(messages).decode(),
            "tools_json": chat.tools_text(run),
            "trajectory_id": run.id,
        }


def sft_schema() -> Any:
    import pyarrow as pa

    text = pa.string()
    function = pa.struct({"name": text, "arguments": text})
    calls = pa.list_(pa.struct({"id": text, "type": text, "function": function}))
    texts = dict.fromkeys(("role", "content", "reasoning_content", "tool_call_id"), text)
    messages = pa.list_(pa.struct({**texts, "tool_calls": calls}))
    parameters = pa.struct({"type": text, "description": text, "required": pa.list_(text)})
    offered = pa.struct({"name": text, "description": text, "parameters": parameters})
    tools = pa.list_(pa.struct({"type": text, "function": offered}))
    others = ("tools_json", "trajectory_id", "task_id", "split", "messages_json")
    return pa.schema({"messages": messages, **dict.fromkeys(others, text), "tools": tools})


def _why_not(scored: ScoredRun, least_reward: float) -> str | None:
    if not scored.trajectory.succeeded:
        return "runs that failed"
    if scored.flags:
        return "runs that cheated"
    if _answers_a_user(scored.trajectory.context):
        return "runs with assistant messages in the prompt"
    if not all(scored.verdicts.values()):
        return "runs with a step that a person labelled bad"
    unlabelled = (row for row in scored.rows if row.step_index not in scored.verdicts)
    if any(row.reward is not None and row.reward < least_reward for row in unlabelled):
        return "runs with a step below min_step_reward"
    return None


def _answers_a_user(context: Sequence[Message]) -> bool:
    """Whether the prompt has assistant messages beyond an opening greeting."""
    roles = [message.role for message in context if message.role != "system"]
    return "assistant" in (roles[1:] or roles)


def _as_text(messages: chat.Chat, syntax: CallSyntax) -> Iterator[dict[str, Any]]:
    """verl renders each message alone, so the results of parallel calls have to be one."""
    for are_results, group in groupby(messages, lambda message: message["role"] == "tool"):
        if are_results:
            results = [f"<tool_response>\n{one['content']}\n</tool_response>" for one in group]
            ending = "\n" if syntax == "qwen3_coder" else ""
            yield {"role": "user", "content": "\n".join(results) + ending}
        else:
            yield from (_with_calls_as_text(message, syntax) for message in group)


def _with_calls_as_text(message: dict[str, Any], syntax: CallSyntax) -> dict[str, Any]:
    calls = [call["function"] for call in message.get("tool_calls", ())]
    if not calls:
        return message
    words = message["content"]
    if syntax == "hermes":
        written = [json.dumps(call, ensure_ascii=False) for call in calls]
    else:
        written, words = list(map(_as_markup, calls)), words.strip() and f"{words.strip()}\n"
    parts = [words, *(f"<tool_call>\n{call}\n</tool_call>" for call in written)]
    return message | {"content": "\n".join(filter(None, parts)), "tool_calls": None}


def _as_markup(call: dict[str, Any]) -> str:
    lines = [f"<function={call['name']}>"]
    for name, value in call["arguments"].items():
        nested = isinstance(value, dict | list)
        text = json.dumps(value, ensure_ascii=False) if nested else str(value)
        lines += [f"<parameter={name}>", text, "</parameter>"]
    return "\n".join([*lines, "</function>"])


def _in_one_shape(tool: dict[str, Any]) -> dict[str, Any]:
    """The parameters go into a description, in YAML, which needs no escaping inside JSON."""
    function = tool["function"]
    schema = function["parameters"] if isinstance(function["parameters"], dict) else {}
    required = schema.get("required")
    rest = {key: value for key, value in schema.items() if key not in ("type", "required")}
    text = yaml.safe_dump(
        rest, default_flow_style=True, sort_keys=False, allow_unicode=True, width=float("inf")
    )
    parameters = {
        "type": "object",
        "description": text.strip(),
        "required": list(map(str, required)) if isinstance(required, list) else [],
    }
    named = {key: str(function[key]) for key in ("name", "description")}
    return tool | {"function": named | {"parameters": parameters}}
