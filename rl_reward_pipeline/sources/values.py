"""Single values, in the spellings that logs and tables use."""

import json
import math
import re
import unicodedata
from datetime import UTC, datetime
from typing import Any

from dateutil import parser as dates

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten

Fields = dict[str, Any]

_SUCCESS_WORDS = (
    *("true", "yes", "y", "t", "ok", "pass", "passed", "success", "successful", "succeeded"),
    *("resolved", "solved", "correct", "right", "accepted", "good", "win", "won", "✓", "✔", "✅"),
    "c",  # Inspect's letter for correct
    *("wahr", "vrai", "verdadero", "vero"),  # TRUE, as spreadsheets in other languages save it
)
_FAILURE_WORDS = (
    *("false", "no", "n", "f", "fail", "failed", "failure", "unsuccessful", "unresolved"),
    *("unsolved", "incorrect", "wrong", "rejected", "bad", "loss", "lost", "✗", "✘", "❌"),
    "i",
    *("falsch", "faux", "falso", *(f"not {word}" for word in _SUCCESS_WORDS)),
)
_BLANKS = ("", "null", "none", "n/a", "#n/a", "na", "<na>", "-", "\u2013", "\u2014")
# The grader gave no verdict, which is not a verdict of failure.
NO_VERDICT_WORDS = ("error", "errored", "timeout", "skipped", "pending", "unknown", "ungraded")
OUTCOME_WORDS: dict[str, float | None] = {
    **dict.fromkeys(_SUCCESS_WORDS, 1.0),
    **dict.fromkeys(_FAILURE_WORDS, 0.0),
    **dict.fromkeys(("partial", "partially correct"), 0.5),
    **dict.fromkeys((*_BLANKS, *NO_VERDICT_WORDS)),
}
_SHARE = re.compile(r"([^%/ ]+) ?(?:%|(?:/|out of|of) ?([^%/ ]+))")
# 1,250 could be a thousand and more; 0,250 and 1,25 could not.
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?!\d{3}$)\d+)")
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil reads UTC+2 as POSIX does, two hours west. Whoever writes it in a log means east.
_BEFORE_OFFSET = re.compile(r"(?<![A-Z])(?:UTC?|GMT) ?(?=[-+] ?\d)", re.IGNORECASE)
_NAME_WITH_OFFSET = re.compile(r":\d\d\S* ?(?![AP]M)[A-Z]{1,5} ?[-+]\d")
_NOTE_AFTER_OFFSET = re.compile(r"([-+]\d\d:?\d\d) ?(?:\([^()]*\)|\[[^][]*\])$")
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def as_object(value: object) -> Fields:
    """The value if it is a JSON object, else an empty one: for fields that a log may omit."""
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def first_of(fields: Fields, *keys: str) -> Any:
    """The first of these fields that is present and not null."""
    for key in keys:
        if key in fields and fields[key] is not None:
            return fields[key]
    return None


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def as_name(value: object) -> str | None:
    """An id or a name as text, so that 7, 7.0 and "7" are one. NaN is pandas' missing value."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return as_text(value)


def as_flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None


def embedded_json(value: Any) -> Any:
    """What a string holds if that is JSON; anything else as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def quoted(value: object) -> str:
    """A user's value, fit for a message."""
    return f'"{shorten(mask(as_text(value)), 60)}"'


def outcome_word(text: str) -> str:
    """`Not_Resolved.` is `not resolved`."""
    words = unicodedata.normalize("NFKC", text).lower().replace("_", " ").split()
    return " ".join(words).rstrip(".!\ufe0f")


def parse_outcome(value: Any) -> float | None:
    """A finite number, or None where the outcome is missing. `85%` and `17/20` are 0.85."""
    if value is None:
        return None
    try:
        number = _spelled_outcome(value) if isinstance(value, str) else float(value)
    except (TypeError, ValueError, ArithmeticError):
        number = math.nan
    if number is not None and not math.isfinite(number):
        raise DataError(
            f"the outcome {quoted(value)} is not a finite number; write a number such as 0.5, "
            "true or false, or leave it out"
        )
    return number


def _spelled_outcome(text: str) -> float | None:
    word = outcome_word(text)
    if word in OUTCOME_WORDS:
        return OUTCOME_WORDS[word]
    if share := _SHARE.fullmatch(word):
        return _number(share[1]) / _number(share[2] or "100")
    return _number(word)


def _number(text: str) -> float:
    text = text.replace("\u2212", "-")
    return float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)


def choose_outcome(named: Fields, wanted: str | None, noun: str) -> Any:
    """The one of several named scores that is the outcome."""
    if wanted is not None and wanted in named:
        return named[wanted]
    if len(named) <= 1 and (wanted is None or not named):
        return next(iter(named.values()), None)
    raise DataError(
        f"the {noun} are {quoted(', '.join(named))}; set outcome_name in the source to one of them"
    )


def parse_time(value: Any, day_first: bool | None = None) -> datetime | None:
    """A moment in UTC. A time without a zone is taken as UTC."""
    text = as_text(value).strip()
    if text.lower() in (*_BLANKS, "nan", "nat"):
        return None
    try:
        moment = _moment(text, day_first)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except DataError:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise DataError(
            f"the time {quoted(value)} is not a date; write it as 2026-01-31T09:30:00Z"
        ) from None


def _moment(text: str, day_first: bool | None) -> datetime:
    if len(text) > 100:
        raise ValueError(text)
    if text.replace(".", "", 1).isdigit() and not _is_compact_date(text):
        seconds = float(text)
        while seconds > 1e11:  # milli-, micro- or nanoseconds
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelled_moment(text, False if _YEAR_FIRST.match(text) else day_first)


def _is_compact_date(digits: str) -> bool:
    return len(digits) in (8, 14) and digits.isdigit() and digits.startswith(("19", "20"))


def _spelled_moment(text: str, day_first: bool | None) -> datetime:
    text = _NOTE_AFTER_OFFSET.sub(r"\1", _BEFORE_OFFSET.sub(" ", text.replace("\u2212", "-")))
    if _NAME_WITH_OFFSET.search(text):
        raise DataError(f"the zone of {quoted(text)} is ambiguous; write only an offset, as +02:00")

    def read(day_first: bool, year: int = 2000) -> datetime:
        default = datetime(year, 1, 1, tzinfo=UTC)
        return dates.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset)

    moment = read(bool(day_first))
    if moment != read(bool(day_first), year=2004):
        raise ValueError("the year is missing")
    if day_first is None and moment != read(True):
        raise DataError(
            f"the date {quoted(text)} is ambiguous: day or month may come first; write the year "
            "first, or set day_first in the source"
        )
    return moment


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise DataError(f"the time zone {quoted(name)} is ambiguous; write an offset, as +02:00")
    return _ZONE_HOURS[name] * 3600
