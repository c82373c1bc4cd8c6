"""What a failed call means: whether to try again, when, and what to tell the user."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from rl_reward_pipeline.llm.completions import ServerError
from rl_reward_pipeline.llm.replies import quoted

_KEY_ADVICE = "set api_key_env to the name of the variable that holds a valid key"
_NO_CREDIT = re.compile(r"(?i)insufficient.(quota|credit|balance)|billing_|credit balance")
_FLAGGED = re.compile(r"(?i)flagged|moderation|guardrail|content.(policy|filter)")
_BAD_KEY = re.compile(r"(?i)api.?key|credential|authenticat")
_TOO_LONG = re.compile(r"(?i)context.(size|length|window)|prompt is too long")


class Reach(Enum):
    PASSING = auto()  # worth another try
    QUESTION = auto()  # this question will never be answered, but others may be
    UNCLEAR = auto()  # either this question or all of them
    EVERYTHING = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    reach: Reach
    reason: str  # follows "the server"


TIMEOUT = Fault(Reach.PASSING, "timed out: raise timeout_seconds, or lower concurrency")
UNREACHABLE = Fault(Reach.PASSING, "cannot be reached: start the server, or correct base_url")


def fault_of(error: ServerError, secrets: Mapping[str, str] | None = None) -> Fault:
    """`secrets` are the headers that were sent, whose values a server may repeat."""
    words = error.words
    for value in (secrets or {}).values():
        words = words.replace(value.removeprefix("Bearer "), "[key]")
    status = "with an error" if error.status == 200 else error.status
    answered = f"answered {status} ({quoted(words, 160)})"
    reach, advice = _meaning(error.status, f"{error.names} {words[:2000]}")
    if error.status == 429 and reach is Reach.PASSING:
        answered = "is rate-limited (429)"
    return Fault(reach, f"{answered}: {advice}" if advice else answered)


def _meaning(status: int, words: str) -> tuple[Reach, str]:
    if status == 402 or _NO_CREDIT.search(words):
        return Reach.EVERYTHING, "the account's credit or quota is used up"
    if status == 403 and _FLAGGED.search(words):
        return Reach.QUESTION, ""
    if status == 401 or (status == 403 and _BAD_KEY.search(words)):
        return Reach.EVERYTHING, _KEY_ADVICE
    if status == 403:
        return Reach.UNCLEAR, "it refuses either this log's text or the key in api_key_env"
    if status == 404 or 300 <= status < 400:
        return Reach.EVERYTHING, "check base_url, which usually ends in /v1, and model"
    if _TOO_LONG.search(words):
        return Reach.QUESTION, "set context_tokens to the server's context"
    if status == 429:
        return Reach.PASSING, "run again later, or lower concurrency"
    return Reach.PASSING if status == 408 or status >= 500 else Reach.QUESTION, ""


def asked_pause(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait: in milliseconds, in seconds, or until a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, OverflowError):
        until = parsedate_to_datetime(headers.get("retry-after", ""))
        return (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return 0.0
