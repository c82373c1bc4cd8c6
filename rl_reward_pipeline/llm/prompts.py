"""What a language model is asked, and what every model offers."""

from collections.abc import Collection, Mapping, Sequence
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

    def request_body(self, model: str, reply_tokens: int, avoid: Collection[str]) -> dict[str, Any]:
        """For /v1/chat/completions, doing without the features that are named in `avoid`."""
        body: dict[str, Any] = {
            "model": model,
            "messages": without_system_role(self.messages) if "system" in avoid else self.messages,
            "max_completion_tokens" if "max_tokens" in avoid else "max_tokens": reply_tokens,
        }
        if "temperature" not in avoid:
            body["temperature"] = 0
        if "json_schema" not in avoid:
            schema = {"name": self.reply_name, "strict": True, "schema": self.reply_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in avoid:
            body["response_format"] = {"type": "json_object"}
        return body


def without_system_role(messages: Messages) -> Messages:
    """The instructions open the user's first message instead."""
    instructions, first, *rest = messages
    return [{**first, "content": f"{instructions['content']}\n\n{first['content']}"}, *rest]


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
