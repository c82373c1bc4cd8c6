"""A server's response, read without trusting it to follow the API."""

from typing import Annotated

import msgspec

from rl_reward_pipeline.llm.prompts import NoAnswerError


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None

    @property
    def prompt_tokens(self) -> int:
        """0 if the server does not say."""
        return max(0, self.usage.prompt_tokens or 0) if self.usage else 0

    @property
    def spent_tokens(self) -> int:
        written = max(0, self.usage.completion_tokens or 0) if self.usage else 0
        return self.prompt_tokens + written

    def finished_text(self) -> str:
        choice = self.choices[0]
        if choice.finish_reason == "length":
            raise NoAnswerError("the model's reply was cut off: raise reply_tokens")
        if choice.finish_reason == "content_filter":
            raise NoAnswerError("the server's content filter stopped the model's reply")
        return choice.message.content or ""


def read_completion(body: bytes) -> Completion:
    try:
        return msgspec.json.decode(body, type=Completion)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise NoAnswerError(
            "the server's response is no chat completion: check base_url, which usually ends in /v1"
        ) from error
