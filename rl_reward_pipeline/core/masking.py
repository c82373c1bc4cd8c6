"""Hides credentials as text comes in, and makes the text fit for any database."""

import json
import re
from functools import lru_cache
from typing import Any

from rl_reward_pipeline.core.credentials.assignments import Span, without_scheme
from rl_reward_pipeline.core.credentials.names import hint_of, is_secret
from rl_reward_pipeline.core.credentials.search import find_credentials
from rl_reward_pipeline.core.hashing import digest

MASK = "[masked]"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_OPENS_JSON = re.compile(r"\s*[{\[]")
_LONGEST_REMEMBERED = 16_000


def mask(text: str) -> str:
    """The text without credentials, NULs or lone surrogates. JSON stays valid JSON."""
    return _mask_remembered(text) if len(text) <= _LONGEST_REMEMBERED else _mask(text)


def mask_json(value: Any) -> Any:
    """A copy of a JSON value with all its text masked, and what secret-named keys hold."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {
            mask_identifier(str(key)): _under(value.get("name") if key == "value" else key, item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            _under(before, item) if type(before) is str and before[:2] == "--" else mask_json(item)
            for before, item in zip((None, *value), value, strict=False)
        ]
    return value


def mask_identifier(name: str) -> str:
    """Masks an id or a name so that different ones stay different."""
    masked = mask(name)
    return name if masked == name else f"{masked}~{digest(ascii(name))[:8]}"


def _under(name: object, value: Any) -> Any:
    """Masks the value of a key, of a name-value pair, or of a command's option."""
    if not isinstance(name, str):
        return mask_json(value)
    if name[-7:].lower().endswith(("cookie", "cookies")):
        return _cookies(value)
    if not hint_of(name):
        return mask_json(value)
    if isinstance(value, list):
        return [_under(name, item) for item in value]
    if isinstance(value, str):
        bare = without_scheme(value)
        return value.removesuffix(bare) + MASK if is_secret(name, bare) else mask(value)
    return MASK if type(value) is int and is_secret(name, str(value)) else mask_json(value)


def _cookies(value: Any, header: str = "Cookie: ") -> Any:
    """Masks a header's text, or a mapping of cookies, as the header itself would be masked."""
    if isinstance(value, str):
        return mask(header + value).removeprefix(header)
    if isinstance(value, list):
        return [_cookies(item) for item in value]
    if isinstance(value, dict):
        return {key: _cookies(item, f"Cookie: {key}=") for key, item in mask_json(value).items()}
    return mask_json(value)


def _mask(text: str) -> str:
    if "\x00" in text or not (text.isascii() or _is_encodable(text)):
        text = _UNSTORABLE.sub("\ufffd", text)
    # Escapes can hide a secret from the patterns, and a span could cut one in two.
    if "\\" in text and (masked := _as_json(text)) is not None:
        return masked
    spans = find_credentials(text)
    if not spans:
        return text
    return ("\\" not in text and _as_json(text)) or _blank(text, spans)


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _as_json(text: str) -> str | None:
    """The text masked value by value; None unless it is a JSON object or array."""
    if not _OPENS_JSON.match(text):
        return None
    try:
        value = _decode(text)
        masked = mask_json(value)
    except (ValueError, RecursionError):
        return None
    return text if masked == value else json.dumps(masked, ensure_ascii=False)


# Prompts, tool names and keys come again in every run, and results in each attempt at a task.
_mask_remembered = lru_cache(maxsize=4096)(_mask)


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a repeated key would hide a value")
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_without_repeated_keys).decode


def _blank(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not pieces:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join(pieces) + text[position:]
