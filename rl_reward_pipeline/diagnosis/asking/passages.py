"""Log text under our own markers, cut to fit: the more a passage matters, the more of it stays.

Plain text is shorter than JSON, and a model can quote from it without undoing any escapes.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from rl_reward_pipeline.core.plain_text import shorten

# Log text can neither write a marker nor spell a token that would end the chat's message.
DISARMED = {"⟦": "⁅", "⟧": "⁆", "<": "˂", "[": "⎡"}  # noqa: RUF001
_ARMED = re.compile(
    r"[⟦⟧]|<(?=[|\uff5c]|/?(?:s|bos|eos|think|tool_call|tool_response|\w+_of_turn|<SYS>)>|turn\|>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_[A-Z]+|AVAILABLE_TOOLS)\])"
)
_GAP_BYTES = 40  # what saying that something was cut takes


@dataclass(frozen=True, slots=True)
class Passage:
    marker: str
    text: bytes
    weight: float  # it is cut to this many times the common width

    @classmethod
    def of(cls, label: str, text: str = "", weight: float = 1) -> "Passage":
        marker = f"⟦{_disarmed(shorten(label, 120))}⟧\n" if label else ""
        return cls(marker, _disarmed(text.strip()).encode(errors="replace"), weight)

    def size(self, width: float) -> int:
        """At least the bytes that `shown` takes."""
        kept = min(len(self.text), self.weight * width + _GAP_BYTES)
        return len(self.marker.encode()) + int(kept) + 1

    def shown(self, width: float) -> tuple[str, int]:
        """The text, and how many of its characters were left out."""
        text, kept = self.text.decode(), int(self.weight * width)
        if len(self.text) <= kept + _GAP_BYTES:
            return f"{self.marker}{text}\n" if text else self.marker, 0
        head = self.text[: kept * 2 // 3].decode(errors="ignore")
        tail = self.text[len(self.text) - kept // 3 :].decode(errors="ignore")
        cut = len(text) - len(head) - len(tail)
        return f"{self.marker}{head}⟦{cut} characters cut⟧{tail}\n", cut


def size_of(passages: Iterable[Passage], width: float = float("inf")) -> int:
    return sum(passage.size(width) for passage in passages)


def fitted(passages: Sequence[Passage], room: int) -> tuple[str, int]:
    """All passages in `room` bytes, and how many characters that cost."""
    width = room
    if size_of(passages) > room:
        width = max(0, bisect_right(range(room), room, key=lambda w: size_of(passages, w)) - 1)
    shown = [passage.shown(width) for passage in passages]
    return "".join(text for text, _ in shown), sum(cut for _, cut in shown)


def unescaped(text: str) -> str:
    """A JSON object as a person would read it: code without escapes, and values as words."""
    compact = '":' in text and '": ' not in text
    if not (compact or "\\" in text) or not text.lstrip().startswith("{"):
        return text
    try:
        if "\\" not in text:
            return msgspec.json.format(text, indent=0)
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        return "\n".join(f"{key}: {_plain(bytes(value))}" for key, value in fields.items())
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return text


def _plain(value: bytes) -> str:
    return msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()


def _disarmed(text: str) -> str:
    return _ARMED.sub(lambda match: DISARMED[match[0]], text)
