"""A server's response, read without trusting it to follow the API."""

from contextlib import suppress
from typing import Any

import msgspec

from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.replies import quoted

_UNREADABLE = (msgspec.MsgspecError, ValueError, RecursionError)


class ServerError(Exception):
    """An error that a server sent, under any status. Its words are not yet safe to show."""

    def __init__(self, status: int, error: Any) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        code = str(fields.get("code"))
        # A gateway that has already sent its 200 gives the real status as the error's code.
        in_body = status == 200 and len(code) == 3 and code.isascii() and code.isdigit()
        self.status = int(code) if in_body else status
        self.words = str(fields.get("message") or fields.get("detail") or error or "no message")
        self.names = f"{code} {fields.get('type')}"


class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class _Message(msgspec.Struct):
    content: str | list[str | _Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    model: str | None = None
    error: Any = None

    @property
    def prompt_tokens(self) -> int:
        """0 if the server does not say."""
        return max(0, self.usage.prompt_tokens or 0) if self.usage else 0

    @property
    def reply_tokens(self) -> int:
        return max(0, self.usage.completion_tokens or 0) if self.usage else 0

    def finished_text(self) -> str:
        choice = self.choices[0] if self.choices else _Choice()
        if choice.message is None:
            raise _no_completion()
        content = choice.message.content or ""
        parts = [
            _Part(text=part) if isinstance(part, str) else part
            for part in (content if isinstance(content, list) else [content])
        ]
        if refusal := choice.message.refusal or "".join(part.refusal or "" for part in parts):
            raise NoAnswerError(f"the model refused: {quoted(refusal, 160)}")
        if choice.finish_reason == "length":
            raise NoAnswerError("the model's reply was cut off: raise reply_tokens")
        if choice.finish_reason == "content_filter":
            raise NoAnswerError("the server's content filter stopped the model's reply")
        return "".join(part.text or "" for part in parts if part.type in ("text", "output_text"))


def read_completion(body: bytes, status: int = 200) -> Completion:
    """Raises ServerError for an error, and NoAnswerError for what is neither."""
    if status != 200:
        error: Any = body[:4000].decode(errors="replace")
        with suppress(*_UNREADABLE):
            error = msgspec.json.decode(body)
        raise ServerError(status, (isinstance(error, dict) and error.get("error")) or error)
    try:
        completion = msgspec.json.decode(body, type=Completion)
    except _UNREADABLE as problem:
        raise _no_completion() from problem
    for sender in (completion, *(completion.choices or ())):
        if sender.error:
            raise ServerError(status, sender.error)
    return completion


def _no_completion() -> NoAnswerError:
    return NoAnswerError(
        "the server's response is no chat completion: check base_url, which usually ends in /v1"
    )
