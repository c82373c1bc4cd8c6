"""A run as OpenAI chat messages again."""

from typing import Any

import msgspec

from rl_reward_pipeline.core.trajectory import Message, Step, Trajectory

Chat = list[dict[str, Any]]


def prompt_of(run: Trajectory) -> Chat:
    return [_message(message) for message in run.context]


def written(step: Step, index: int, *, parsed: bool) -> dict[str, Any]:
    """The assistant's message. Its calls' arguments are objects if `parsed`, else JSON text."""
    message: dict[str, Any] = {"role": "assistant", "content": step.text}
    if step.reasoning:
        message["reasoning_content"] = step.reasoning
    if step.calls:
        message["tool_calls"] = [
            {
                "id": _call_id(index, number),
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": _as_object(call.arguments) if parsed else call.arguments,
                },
            }
            for number, call in enumerate(step.calls)
        ]
    return message


def answers(step: Step, index: int) -> Chat:
    results = [
        {"role": "tool", "content": call.result, "tool_call_id": _call_id(index, number)}
        for number, call in enumerate(step.calls)
        if call.result is not None
    ]
    return results + [_message(reply) for reply in step.replies]


def episode_of(run: Trajectory) -> Chat:
    """From the first step to the last that was reached, less what came back after that one."""
    messages: Chat = []
    pending: Chat = []
    for index, step in enumerate(run.steps):
        if step.status != "not_reached":
            messages += [*pending, written(step, index, parsed=True)]
            pending = answers(step, index)
    return messages


def tools_of(run: Trajectory) -> list[dict[str, Any]]:
    """The run's function schemas in the shape that chat templates expect."""
    functions = (tool.get("function", tool) for tool in run.tools if isinstance(tool, dict))
    return [
        {
            "type": "function",
            "function": {
                "name": function["name"],
                "description": function.get("description") or "",
                "parameters": function.get("parameters") or function.get("input_schema") or {},
            },
        }
        for function in functions
        if isinstance(function, dict) and "name" in function
    ]


def tools_text(run: Trajectory) -> str:
    """The schemas as JSON text: a column of one type, however much they differ."""
    return msgspec.json.encode(tools_of(run)).decode()


def _message(message: Message) -> dict[str, Any]:
    return {"role": message.role, "content": message.content}


def _call_id(index: int, number: int) -> str:
    return f"call_{index}_{number}"


def _as_object(arguments: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {"input": arguments}
