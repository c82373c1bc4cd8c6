"""Bedrock's Converse blocks, which Strands writes too: the key says what a block is."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, dig, objects_in

name = "bedrock"

_MEDIA = ("image", "document", "video")
_KEYS = ("toolUse", "toolResult", "reasoningContent", "cachePoint", *_MEDIA)


def recognises(message: Fields) -> bool:
    return any(
        block.get("type") is None and any(block.get(key) for key in _KEYS)
        for block in objects_in(message.get("content"))
    )


def translate(message: Fields) -> Iterator[Fields]:
    return plain.from_blocks(plain.role_of(message), _blocks(message["content"]))


def _blocks(content: Any) -> list[Fields]:
    return [_block(block) for block in objects_in(content) if not block.get("cachePoint")]


def _block(block: Fields) -> Fields:
    if use := as_object(block.get("toolUse")):
        return plain.call(use.get("toolUseId"), use.get("name"), use.get("input"))
    if answer := as_object(block.get("toolResult")):
        content = _blocks(answer.get("content")) or answer.get("content")
        failed = answer.get("status") == "error" or None
        return plain.result(answer.get("toolUseId"), None, content, failed)
    if block.get("reasoningContent"):
        return plain.thought(dig(block, "reasoningContent", "reasoningText", "text"))
    if medium := next((medium for medium in _MEDIA if block.get(medium)), None):
        return plain.text(f"[{medium}]")
    value = next((block[key] for key in ("text", "json") if block.get(key) is not None), block)
    return plain.text(as_text(value))
