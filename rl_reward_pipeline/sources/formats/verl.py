"""verl's rollout dumps: decoded text, in which a role is a line of its own."""

import re
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_object

name, version = "verl", 1

# Without the special tokens, a role may follow the closing tag of a call directly.
_ROLE = re.compile(r"(?:^|(?<=>))(system|user|assistant|tool)\n", re.MULTILINE)
_SPECIAL = re.compile(r"<\|(?:im_start|im_end|endoftext)\|>")


def recognises(record: Any) -> bool:
    fields = as_object(record)
    is_text = isinstance(fields.get("input"), str) and isinstance(fields.get("output"), str)
    return is_text and "score" in fields and "step" in fields and "messages" not in fields


def read(row: Fields, origin: Origin) -> Iterator[Draft]:
    shown = [message | {"weight": 0} for message in _messages(row["input"], "user")]
    chat = read_chat([*shown, *_messages(row["output"], "assistant")])
    # A dump names no task. Its groups are the rollouts of one prompt, as verl sampled them.
    task = f"prompt-{digest(ascii(row['input']))[:12]}"
    yield Draft(name, chat.transcript, task_id=task, record=row)


def _messages(text: str, first_role: str) -> list[Fields]:
    pieces = [first_role, *_ROLE.split(_SPECIAL.sub("", text))]
    spoken = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
    return [plain.said(role, words) for role, words in spoken if words]
