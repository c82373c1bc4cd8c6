"""The checks on a run's text. Outside careful mode, `DataError` stands for NeMo-RL's crashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.shaping.items import (
    Item,
    first_text,
    is_answer,
    is_model_written,
    is_tool_result,
    model_turns,
    output_items,
    whole_text,
)
from rl_reward_pipeline.shaping.settings import ShapingSettings


@dataclass(frozen=True, slots=True)
class RewardChecks:
    duplicated_reasoning: bool
    empty_final_answer: bool
    low_effort: bool
    malformed_think_tag: bool = False
    no_response: bool = False  # so the text checks had nothing to read
    refusal: bool = False
    ends_on_tool_result: bool = False

    def __post_init__(self) -> None:
        verdicts = (self.duplicated_reasoning, self.empty_final_answer, self.low_effort)
        if not all(isinstance(verdict, bool) for verdict in verdicts):
            raise DataError("a reward check must be true or false")


def check_rollout(
    rollout: dict[str, Any], settings: ShapingSettings, agent: str | None = None
) -> RewardChecks:
    careful, effort = settings.careful, settings.effort_levels
    items = output_items(rollout, careful=careful)
    low_effort = effort.enabled and is_low_effort(rollout, effort.low_string, careful=careful)
    if items is None:
        return RewardChecks(False, False, low_effort, no_response=True)
    on_result = bool(items) and is_tool_result(items[-1])
    empty = has_empty_final_answer(items, careful=careful)
    return RewardChecks(
        duplicated_reasoning=has_duplicated_reasoning(items, careful=careful),
        empty_final_answer=empty or (on_result and agent in settings.answer_required),
        low_effort=low_effort,
        refusal=any(map(_is_refusal, _last_turn(items))),
        ends_on_tool_result=on_result,
    )


def has_duplicated_reasoning(items: Sequence[Item], *, careful: bool) -> bool:
    """Whether any piece of reasoning is repeated word for word by the item after it."""
    pairs = ((item, after) for item, after in pairwise(items) if item.get("type") == "reasoning")
    for item, after in pairs:
        if careful:
            thoughts = {whole_text(item.get("summary")), whole_text(item.get("content"))}
            answer = whole_text(after.get("content")) if is_answer(after) else None
        elif (thought := first_text(item.get("summary"))) is not None:
            thoughts, answer = {thought}, first_text(after.get("content"))
        else:
            continue
        if answer and answer in thoughts:
            return True
    return False


def has_empty_final_answer(items: Sequence[Item], *, careful: bool) -> bool:
    if items and items[-1].get("type") == "function_call":
        return False
    if not careful:
        texts = (first_text(item.get("content")) for item in reversed(items))
        return not next((text for text in texts if text is not None), None)
    turn = _last_turn(items)
    if any(item.get("type") == "function_call" for item in turn) and not is_model_written(
        items[-1]
    ):
        return False  # the environment ended the episode; `answer_required` decides
    said = [item for item in turn if item.get("type") != "reasoning"]
    if not said:
        return True
    return is_answer(said[-1]) and not (
        whole_text(said[-1].get("content")) or _is_refusal(said[-1])
    )


def is_low_effort(rollout: dict[str, Any], marker: str, *, careful: bool) -> bool:
    """Whether the prompt's last user message holds the marker."""
    params = rollout.get("responses_create_params")
    prompt = params.get("input") if isinstance(params, dict) else None
    if careful and not isinstance(prompt, list):
        prompt = [{"role": "user", "content": prompt}]
    if not isinstance(prompt, list):
        raise DataError("responses_create_params.input is not a list of messages")
    asked = [
        message["content"]
        for message in prompt
        if isinstance(message, dict) and message.get("role") == "user" and "content" in message
    ]
    content = asked[-1] if asked else ""
    if careful and not isinstance(content, str):
        content = whole_text(content)
    if not isinstance(content, str | list | dict):
        raise DataError("the last user message has no content")
    return marker in content


def _last_turn(items: Sequence[Item]) -> list[Item]:
    turns = model_turns(items)
    return turns[-1] if turns else []


def _is_refusal(item: Item) -> bool:
    parts = item.get("content")
    return isinstance(parts, list) and any(
        isinstance(part, dict) and part.get("type") == "refusal" for part in parts
    )
