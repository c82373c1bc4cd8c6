"""A run as the checks read it: a prompt and output items of the Responses API."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.trajectory import Step, Trajectory

Item = dict[str, Any]


def rollout_of(run: Trajectory) -> dict[str, Any]:
    """The row that NeMo Gym logged, or the row that it would have logged for this run."""
    if run.rollout:
        return dict(run.rollout)
    prompt = [{"role": message.role, "content": message.content} for message in run.context]
    items = [item for step in run.reached_steps for item in (*written_in(step), *_answers(step))]
    return {
        "responses_create_params": {"input": prompt},
        "response": {"output": items} if items else None,
    }


def written_in(step: Step) -> list[Item]:
    """What the model wrote in a step: at least one item."""
    items: list[Item] = []
    if step.reasoning:
        items.append({"type": "reasoning", "summary": [{"text": step.reasoning}]})
    if step.text or not (step.reasoning or step.calls) or step.refusal:
        part = {"type": "refusal"} if step.refusal else {"text": step.text}
        items.append({"type": "message", "role": "assistant", "content": [part]})
    return items + [{"type": "function_call", "name": call.name} for call in step.calls]


def _answers(step: Step) -> Iterator[Item]:
    if step.result is not None:
        yield {"type": "function_call_output"}
    if step.reply is not None:
        yield {"type": "message", "role": "user", "content": step.reply}


def output_items(rollout: dict[str, Any], *, careful: bool) -> list[Item] | None:
    """The episode. None, in careful mode only, where the response is missing."""
    response = rollout.get("response")
    if not isinstance(response, dict) or "output" not in response:
        return None if careful else []
    output = response["output"]
    if not careful:
        return _upstream_items(output)
    if not isinstance(output, list):
        return None
    if output and isinstance(output[-1], list):  # growing snapshots of the conversation
        output = output[-1]
    return [item for item in output if isinstance(item, dict)]


def _upstream_items(output: object) -> list[Item]:
    if not isinstance(output, list) or not all(isinstance(item, dict) for item in output):
        raise DataError("response.output is not a list of items")
    return output


def is_model_written(item: Item) -> bool:
    return not is_tool_result(item) and item.get("role") in (None, "assistant")


def is_tool_result(item: Item) -> bool:
    return str(item.get("type")).endswith("_output") or item.get("role") == "tool"


def is_answer(item: Item) -> bool:
    return is_model_written(item) and item.get("type") in (None, "message")


def model_turns(items: Sequence[Item]) -> list[list[Item]]:
    """Each stretch of items that the model wrote without hearing back."""
    return [list(turn) for written, turn in groupby(items, is_model_written) if written]


def first_text(content: object) -> str | None:
    """Text as NeMo-RL reads it: a string, or the first part alone. None if there is none."""
    if isinstance(content, list) and content and isinstance(content[0], dict):
        if "text" not in content[0]:
            return None
        if not isinstance(content := content[0]["text"], str):
            raise DataError("an item's text is not a string")
    return content.strip() if isinstance(content, str) else None


def whole_text(content: object) -> str:
    """A string, or all of its parts joined. Null is empty text."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "".join(text for text in texts if isinstance(text, str)).strip()
