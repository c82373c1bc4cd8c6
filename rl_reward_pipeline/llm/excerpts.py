"""Showing a log in the room that a model has, and counting what had to be left out."""

import json
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rl_reward_pipeline.core.trajectory import Message, Step

Entry = Mapping[str, str]
"""A message or a step, as a model sees it."""

_USEFUL_WIDTH = 120  # rather than shorten every text below this, leave whole entries out
_LEAST_WIDTH = 12  # holds an id, a role or a status
# A server's tokenizer would take text such as <|im_end|> or [INST] for the end of our message.
_CONTROL_TOKEN = re.compile(r"<(?=[^\s<>\"]{1,40}>)|\[(?=/?[A-Z_]{4,20}\])")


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


def as_data(value: object) -> str:
    """One line of JSON, which no text inside it can end."""
    text = json.dumps(value, ensure_ascii=False)
    return _CONTROL_TOKEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def size(value: object) -> int:
    return len(as_data(value).encode())


def shortened(entries: Sequence[Entry], room: int) -> Excerpt:
    """Every entry, in `room` bytes: the longest texts lose their middle."""
    whole = _clipped(entries, max(room, _LEAST_WIDTH))
    if size(whole.entries) <= room:
        return whole
    widths = range(_LEAST_WIDTH, max(room, _LEAST_WIDTH) + 1)
    fitting = bisect_right(widths, room, key=lambda width: size(_clipped(entries, width).entries))
    return _clipped(entries, widths[max(0, fitting - 1)])


def excerpt(entries: Sequence[Entry], room: int) -> Excerpt:
    """Like `shortened`, but a list that is too long loses its middle first."""

    def ends(count: int) -> tuple[list[Entry], Sequence[Entry]]:
        head, tail = count // 2, len(entries) - (count + 1) // 2
        gap = [{"omitted": f"{tail - head} more"}] if tail > head else []
        return [*entries[:head], *gap, *entries[tail:]], entries[head:tail]

    def least_size(count: int) -> int:
        return size(_clipped(ends(count)[0], _USEFUL_WIDTH).entries)

    count = len(entries)
    if count > 1 and least_size(count) > room:
        count = max(1, bisect_right(range(1, count), room, key=least_size))
    kept, dropped = ends(count)
    shown = shortened(kept, room)
    return Excerpt(shown.entries, shown.left_out + _clipped(dropped, 0).left_out)


def _clipped(entries: Sequence[Entry], width: int) -> Excerpt:
    texts = (text for entry in entries for text in entry.values())
    return Excerpt(
        [{name: _clip(text, width) for name, text in entry.items()} for entry in entries],
        sum(max(0, len(text) - width) for text in texts),
    )


def _clip(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    head, cut = width * 2 // 3, len(text) - width
    return f"{text[:head]} [{cut} characters left out] {text[head + cut :]}"
