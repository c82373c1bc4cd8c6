"""What a record in no known format seems to hold, and how to map it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.values import Fields, as_object, objects_in, quoted

_SPEAKER = re.compile(r"role|speaker|who|author|sender|from|actor|source|side|kind|type", re.I)
_WORDS = re.compile(r"content|text|message|msg|body|says?|said|utterance|value", re.I)
_ACTIONS = re.compile(r"action|command|step|did", re.I)
_OBSERVATIONS = re.compile(r"obs|result|output|saw", re.I)
_MAX_LEVELS = 4


def describe(record: Any, has_mapping: bool) -> str:
    if not isinstance(record, dict):
        return "unknown format: the record is neither an object nor a list of messages"
    keys = f"no messages among the keys {quoted(', '.join(record))}"
    if has_mapping:
        return f"unknown format: {keys}; correct the source's fields"
    guess = _guess(record) or (
        "it seems to be a row of data or settings, not a run. If it holds outcomes, name its "
        "file in the source's outcomes; if it is a run, map it with the source's fields"
    )
    return f"unknown format: {keys}; {guess}"


def _guess(record: Fields) -> str | None:
    lists = dict(_lists(record, "", _MAX_LEVELS))
    for path, entries in lists.items():
        turn = next(iter(objects_in(entries)), {})
        speaker = _key_like(_SPEAKER, turn)
        if speaker and (words := _key_like(_WORDS, turn, but=speaker)):
            settings = _settings(messages=path, role=_step(speaker), content=_step(words))
            return f"it seems to hold a conversation. In the source, set {settings}, and its roles"
        if (action := _key_like(_ACTIONS, turn)) and (
            seen := _key_like(_OBSERVATIONS, turn, action)
        ):
            return _steps(f"{path}[*].{_step(action)}", f"{path}[*].{_step(seen)}")
    actions = _key_like(_ACTIONS, lists)
    if actions and (observations := _key_like(_OBSERVATIONS, lists, but=actions)):
        return _steps(actions, observations)
    if (speaker := _key_like(_SPEAKER, record)) and _key_like(_WORDS, record, but=speaker):
        return "it seems to be one message or event. Name its keys role and content"
    return None


def _steps(actions: str, observations: str) -> str:
    settings = _settings(actions=actions, observations=observations)
    return f"it seems to hold actions and their results. In the source, set {settings}"


def _lists(fields: Fields, prefix: str, levels: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in fields.items():
        if isinstance(value, list) and value:
            yield prefix + _step(key), value
        elif levels:
            yield from _lists(as_object(value), f"{prefix}{_step(key)}.", levels - 1)


def _key_like(pattern: re.Pattern[str], fields: Fields, but: str | None = None) -> str | None:
    return next((key for key in fields if key != but and pattern.search(key)), None)


def _step(key: str) -> str:
    """A key as JMESPath spells it."""
    return key[:60] if key.isascii() and key.isidentifier() else json.dumps(key[:60])


def _settings(**paths: str) -> str:
    return ", ".join(f"fields.{name} = {json.dumps(path)}" for name, path in paths.items())
