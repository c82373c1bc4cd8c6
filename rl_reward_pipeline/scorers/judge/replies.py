"""The check of a judge's reply."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.replies import find_json, quoted
from rl_reward_pipeline.scorers.judge.questions import Grade, Grades

_START = re.compile(r'\{\s*"scores"|\[\s*\{')


class FixableReplyError(NoAnswerError):
    """The reply has the right shape and wrong content, so it is worth asking once more."""


class _Entry(msgspec.Struct):
    id: str | int
    score: float
    explanation: str | None = None


def read_grades(reply: str, ids: Sequence[str]) -> Grades:
    """Matched by id, never by position. Anything less than a whole, valid answer is an error."""
    entries = find_json(reply, _START, _entries)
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


def _entries(found: Any) -> list[_Entry]:
    scores = found["scores"] if isinstance(found, dict) else found
    return msgspec.convert(scores, list[_Entry], strict=False)
