"""The shape of a reply: what we ask for, and the check of what came."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.scorers.judge.questions import Grade, Grades, NoAnswerError

_LONGEST_REPLY = 200_000  # characters
_MOST_STARTS = 20
_START = re.compile(r'\{\s*"scores"|\[\s*\{')


class FixableReplyError(NoAnswerError):
    """The reply has the right shape and wrong content, so it is worth asking once more."""


class _Entry(msgspec.Struct):
    id: str | int
    score: float
    explanation: str | None = None


def reply_schema(ids: Sequence[str]) -> dict[str, Any]:
    entry = _closed_object(
        id={"type": "string", "enum": list(ids)},
        explanation={"type": "string"},
        score={"type": "number", "minimum": 0, "maximum": 1},
    )
    count = {"minItems": len(ids), "maxItems": len(ids)}
    return _closed_object(scores={"type": "array", "items": entry, **count})


def _closed_object(**properties: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read_grades(reply: str, ids: Sequence[str]) -> Grades:
    """Matched by id, never by position. Anything less than a whole, valid answer is an error."""
    entries = _entries(reply)
    given = Counter(str(entry.id).strip() for entry in entries)
    if given != Counter(ids):
        found = quoted(", ".join(given.elements()), 80) or "none"
        raise FixableReplyError(f"the judge was asked for ids {', '.join(ids)} and gave {found}")
    for entry in entries:
        if not 0 <= entry.score <= 1:
            raise FixableReplyError(f"the judge gave the score {entry.score:g}, outside 0 to 1")
    return {
        str(entry.id).strip(): Grade(entry.score, quoted(entry.explanation or "", 300))
        for entry in entries
    }


def quoted(text: str, width: int) -> str:
    """A server's words, safe to store and to print."""
    return shorten(mask(text[: width * 16]), width)


def _entries(reply: str) -> list[_Entry]:
    """Servers that enforce no schema put the JSON in a fence, in prose, or after the thinking."""
    if len(reply) > _LONGEST_REPLY:
        raise NoAnswerError(f"the judge's reply is over {_LONGEST_REPLY:,} characters long")
    answer = reply if _START.match(reply.lstrip()) else reply.split("</think>", 1)[-1]
    if not answer.lstrip().startswith("<think>"):
        for start, _ in zip(_START.finditer(answer), range(_MOST_STARTS), strict=False):
            try:
                found, _ = json.JSONDecoder().raw_decode(answer, start.start())
                scores = found["scores"] if isinstance(found, dict) else found
                return msgspec.convert(scores, list[_Entry], strict=False)
            except (ValueError, RecursionError, msgspec.ValidationError):
                continue
    said = quoted(answer, 80) or "nothing"
    raise NoAnswerError(f"the judge's reply is not the JSON that was asked for: it said {said}")
