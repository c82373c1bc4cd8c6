"""Finding the JSON in what a model wrote."""

import json
import re
from collections.abc import Callable
from itertools import islice
from typing import Any, TypeVar

import msgspec

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.llm.prompts import NoAnswerError

Found = TypeVar("Found")

_LONGEST_REPLY = 200_000  # characters
_MOST_STARTS = 20


def find_json(reply: str, start: re.Pattern[str], convert: Callable[[Any], Found]) -> Found:
    """The first JSON value that begins at a `start` and that `convert` accepts.

    Servers that enforce no schema put it in a fence, in prose, or after the thinking.
    """
    if len(reply) > _LONGEST_REPLY:
        raise NoAnswerError(f"the model's reply is over {_LONGEST_REPLY:,} characters long")
    answer = reply if start.match(reply.lstrip()) else reply.split("</think>", 1)[-1]
    if not answer.lstrip().startswith("<think>"):
        for match in islice(start.finditer(answer), _MOST_STARTS):
            try:
                return convert(json.JSONDecoder(strict=False).raw_decode(answer, match.start())[0])
            except (ValueError, RecursionError, msgspec.ValidationError):
                continue
    said = quoted(answer, 80) or "nothing"
    raise NoAnswerError(f"the model's reply is not the JSON that was asked for: it said {said}")


def quoted(text: str, width: int) -> str:
    """A server's words, safe to store and to print."""
    return shorten(mask(text[: width * 16]), width)
