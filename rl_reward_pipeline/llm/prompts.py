"""What a language model is asked, and what every model offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Messages = Sequence[Mapping[str, str]]

BYTES_PER_TOKEN = 3  # cautious: English prose has about 4, and code or JSON a little over 3


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: Messages
    reply_name: str
    reply_schema: Mapping[str, Any]

    @property
    def estimated_tokens(self) -> int:
        text = "".join(message["content"] for message in self.messages)
        return len(text.encode()) // BYTES_PER_TOKEN


class NoAnswerError(Exception):
    """The model gave no usable answer. The message is the reason that the user is given."""


class LanguageModel(Protocol):
    identity: object  # all that decides an answer besides the prompt
    description: str
    concurrency: int = 1

    def stop(self) -> None:
        """End any waiting, because the run was interrupted. By default there is none."""
        return


def closed_object(**properties: object) -> dict[str, Any]:
    """The schema of an object with just these keys, which is what strict servers want."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
