"""Think tags out of place, and tool calls written as prose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rl_reward_pipeline.shaping.items import Item, is_answer, whole_text
from rl_reward_pipeline.shaping.settings import ShapingSettings


class MessageFlags(NamedTuple):
    invalid_tool_call: bool
    malformed_thinking: bool


@dataclass(frozen=True, slots=True)
class Turn:
    """What is known of one model call: its text, its token ids, or both."""

    text: str
    flag: bool
    prompt_ids: Sequence[int] | None = None
    generation_ids: Sequence[int] | None = None

    @classmethod
    def of(cls, items: Sequence[Item], settings: ShapingSettings) -> "Turn":
        decoded = whole_text(items[-1].get("generation_str"))
        text = decoded or "".join(whole_text(i.get("content")) for i in items if is_answer(i))
        return cls(text, message_flags(items[-1], settings).malformed_thinking)


def message_flags(item: Item, settings: ShapingSettings) -> MessageFlags:
    """What is wrong with the last item of a model call."""
    read = whole_text if settings.careful else _first_part
    text, allowed = read(item.get("content")), 0
    if item.get("type") == "reasoning" and (settings.careful or not text):
        text, allowed = read(item.get("summary")) or text, 1
    opening, closing = settings.thinking_tags[:2]
    if _model_may_open(settings) and text.startswith(opening) and closing in text:
        allowed = 1
    return MessageFlags(
        invalid_tool_call=any(mark in text for mark in settings.invalid_tool_call_patterns),
        malformed_thinking=any(text.count(tag) > allowed for tag in settings.thinking_tags),
    )


def is_malformed(turn: Turn, settings: ShapingSettings) -> bool:
    return turn.flag or _ids_malformed(turn, settings) or _text_malformed(turn.text, settings)


def _ids_malformed(turn: Turn, settings: ShapingSettings) -> bool:
    ids = settings.reward_penalties.think_ids
    if ids is None or turn.prompt_ids is None or turn.generation_ids is None:
        return False
    opening, closing = ids
    left_open = turn.prompt_ids.count(opening) - turn.prompt_ids.count(closing)
    sampled = [token for token in turn.generation_ids if token in ids]
    if left_open == 1:
        return sampled != [closing] or settings.think_opened_by == "model"
    own_pair = _model_may_open(settings) and sampled == [opening, closing]
    return left_open != 0 or not (own_pair or not sampled)


def _text_malformed(text: str, settings: ShapingSettings) -> bool:
    opening, closing = settings.thinking_tags[:2]
    if _model_may_open(settings) and text.startswith(opening) and closing in text:
        text = text.removeprefix(opening)
    return opening in text or text.count(closing) > 1


def _model_may_open(settings: ShapingSettings) -> bool:
    return settings.careful and settings.think_opened_by != "prompt"


def _first_part(parts: object) -> str:
    return whole_text(parts[:1]) if isinstance(parts, list) else ""
