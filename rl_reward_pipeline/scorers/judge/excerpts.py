"""Showing a log in the room that the judge has, and counting what had to be left out."""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rl_reward_pipeline.trajectory import Message, Step

Entry = Mapping[str, str]
"""A message or a step, as the judge sees it."""

_SHORTEST_TEXT = 120  # a text is not shortened below this; whole entries go instead


@dataclass(frozen=True, slots=True)
class Excerpt:
    entries: list[Entry]
    left_out: int  # characters


def message_entry(message: Message) -> Entry:
    return {"role": message.role, "text": message.content}


def step_entry(step: Step) -> Entry:
    parts = {
        "agent": step.agent,
        "reasoning": step.reasoning,
        "action": step.action,
        "result": step.result,
        "user_reply": step.reply,
        "status": None if step.status == "unknown" else step.status,
    }
    return {name: text for name, text in parts.items() if text}


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def excerpt(entries: Sequence[Entry], room: int) -> Excerpt:
    """The entries in `room` bytes: long texts lose their middle, and then so does the list."""
    if size(entries) <= room:
        return Excerpt(list(entries), 0)
    briefest = _clipped(entries, _SHORTEST_TEXT)
    if size(briefest.entries) > room:
        return _without_the_middle(entries, room)
    widths = range(_SHORTEST_TEXT, max(room, _SHORTEST_TEXT) + 1)
    fitting = bisect_right(widths, room, key=lambda width: size(_clipped(entries, width).entries))
    return _clipped(entries, widths[max(0, fitting - 1)])


def _clipped(entries: Sequence[Entry], width: int) -> Excerpt:
    texts = (text for entry in entries for text in entry.values())
    return Excerpt(
        [{name: _clip(text, width) for name, text in entry.items()} for entry in entries],
        sum(max(0, len(text) - width) for text in texts),
    )


def _clip(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    head = width * 2 // 3
    return f"{text[:head]} [{len(text) - width} characters left out] {text[head - width :]}"


def _without_the_middle(entries: Sequence[Entry], room: int) -> Excerpt:
    def ends(count: int) -> Excerpt:
        head, tail = count // 2, len(entries) - (count + 1) // 2
        kept = _clipped([*entries[:head], *entries[tail:]], _SHORTEST_TEXT)
        gap = [{"left_out": f"{tail - head} entries"}] if tail > head else []
        dropped = sum(len(text) for entry in entries[head:tail] for text in entry.values())
        return Excerpt([*kept.entries[:head], *gap, *kept.entries[head:]], kept.left_out + dropped)

    counts = range(1, len(entries) + 1)
    fitting = bisect_right(counts, room, key=lambda count: size(ends(count).entries))
    return ends(max(1, fitting))
