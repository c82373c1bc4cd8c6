"""Which dialects a list of messages is in, and the same list as plain chat."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import (
    autogen,
    bedrock,
    gemini,
    langchain,
    openhands,
    plain,
    responses,
    roles,
    sharegpt,
    typed_parts,
    vercel,
)
from rl_reward_pipeline.sources.values import Fields


class _ByMessage(Protocol):
    name: str

    def recognises(self, message: Fields, /) -> bool: ...

    def translate(self, message: Fields, /) -> Iterable[Fields]: ...


class _Dialect(NamedTuple):
    name: str
    recognises: Callable[[Fields], bool]
    translate_all: Callable[[list[Fields]], Iterable[Fields]]


def _each(dialect: _ByMessage) -> _Dialect:
    def translate_all(messages: list[Fields]) -> Iterable[Fields]:
        for message in messages:
            yield from dialect.translate(message) if dialect.recognises(message) else [message]

    return _Dialect(dialect.name, dialect.recognises, translate_all)


# Outermost first, for one library's message may hold another's blocks.
_DIALECTS = (
    _Dialect(openhands.name, openhands.recognises, openhands.translate_all),
    _Dialect(autogen.name, autogen.recognises, autogen.translate_all),
    *map(_each, (langchain, sharegpt, vercel, gemini, typed_parts, bedrock)),
    _Dialect(responses.name, responses.recognises, responses.translate_all),
)
_ROLES = _Dialect(roles.name, roles.recognises, roles.translate_all)
_FOREIGN_KEYS = frozenset({"parts", "additional_kwargs", "invalid_tool_calls", "toolInvocations"})


def is_message(value: object) -> bool:
    if not isinstance(value, dict) or "messages" in value:
        return False
    return "role" in value or any(dialect.recognises(value) for dialect in _DIALECTS)


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and is_message(value[0])


def as_chat(messages: object, role: str | None = None) -> tuple[list[Fields], str]:
    """Plain chat, and the name of the dialect that it was in, if any.

    A message that still has no role gets `role`; without that, it is an error.
    """
    if not isinstance(messages, list):
        raise DataError("the messages are not a list; write a list of {role, content} objects")
    if all(map(_is_plain, messages)):
        return messages, ""
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise _no_role(number)
    chat, found = messages, ""
    for dialect in (*_DIALECTS, _ROLES):
        if any(map(dialect.recognises, chat)):
            chat, found = list(dialect.translate_all(chat)), found or dialect.name
    roleless = [n for n, message in enumerate(chat) if not isinstance(message.get("role"), str)]
    if roleless and role is None:
        raise _no_role(roleless[0] + 1)
    for index in roleless:
        chat[index] = chat[index] | {"role": role}
    return chat, found


def _is_plain(message: object) -> bool:
    return (
        isinstance(message, dict)
        and message.get("role") in plain.KNOWN_ROLES
        and ((content := message.get("content", ())) is None or isinstance(content, str))
        and _FOREIGN_KEYS.isdisjoint(message)
    )


def _no_role(number: int) -> DataError:
    return DataError(
        f"message {number} has no role; write it as {{role, content}}, or say where they are "
        "with the source's fields.role and fields.content"
    )
