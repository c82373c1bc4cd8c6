"""Plain chat, which every dialect is translated into: OpenAI's messages with Anthropic's blocks."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from rl_reward_pipeline.sources.values import Fields, as_text, first_of

# Roles that no log has, by which a dialect tells the reader something.
PASSED_OVER, FAULT = "<passed over>", "<fault>"
# The key of an assistant's message that continues the one before it.
JOINS = "<joins>"

KNOWN_ROLES = ("system", "user", "assistant", "tool")
CALL_BLOCKS = ("tool_use", "tool_call", "toolCall", "server_tool_use", "mcp_tool_use")
_ROLES = {
    **dict.fromkeys(("ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("function", "ipython", "observation"), "tool"),
    "human": "user",
    "developer": "system",
}
_MEDIA = ("image", "audio", "video", "file", "document", "blob")
_MEDIA_PAYLOADS = {*_MEDIA, "source", "data", "image_url", "input_audio", "file_data", "content"}


def role_of(message: Fields) -> str:
    role: str = message.get("role", "")
    if role in KNOWN_ROLES:
        return role
    role = unicodedata.normalize("NFKC", as_text(role)).strip().lower().removesuffix(".")
    return _ROLES.get(role, role)


def content_text(content: Any) -> str:
    """A string or typed parts as text. Media become a marker, and unknown parts their JSON."""
    if isinstance(content, list) and all(map(is_part, content)):
        return "\n".join(filter(None, map(part_text, content)))
    return as_text(content)


def is_part(part: object) -> bool:
    return isinstance(part, dict) and ("type" in part or part.keys() == {"text"})


def part_text(part: Fields) -> str:
    kind = as_text(part.get("type", "text"))
    if kind.endswith("text") or kind == "refusal":
        return as_text(first_of(part, "text", "content", "refusal"))
    medium = next((medium for medium in _MEDIA if medium in kind.split("_")), None)
    return f"[{medium}]" if medium and part.keys() & _MEDIA_PAYLOADS else as_text(part)


def said(role: str, content: Any, name: Any = None) -> Fields:
    return {"role": role, "content": content, "name": name}


def text(words: Any) -> Fields:
    return {"type": "text", "text": words}


def thought(words: Any) -> Fields:
    return {"type": "thinking", "thinking": words}


def call(call_id: Any, name: Any, arguments: Any) -> Fields:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id: Any, name: Any, content: Any, failed: bool | None = None) -> Fields:
    """Leave `failed` None unless the log can tell: most call any answer a success."""
    return said("tool", content, name) | {"tool_call_id": call_id, "is_error": failed}


def passed_over(plural_phrase: str) -> Fields:
    return said(PASSED_OVER, plural_phrase)


def fault(words: Any) -> Fields:
    """An error of the harness or the model's server. It ended the run if no step follows it."""
    return said(FAULT, as_text(words))


def from_blocks(role: str, blocks: Iterable[Fields], name: Any = None) -> Iterator[Fields]:
    """One message of the blocks, and the results and notes among them as messages of their own."""
    own: list[Fields] = []
    apart: list[Fields] = []
    for block in blocks:
        (apart if "role" in block else own).append(block)
    message = [said(role, own, name)] if own or not apart else []
    yield from [*message, *apart] if role == "assistant" else [*apart, *message]
