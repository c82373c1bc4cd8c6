"""Which field of a record is its outcome, and which others might have been."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import Struct

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.tables import column_name
from rl_reward_pipeline.sources.values import (
    Fields,
    as_object,
    as_text,
    dig,
    objects_in,
    parse_outcome,
)

_OWN = ("outcome", "reward")  # the native record's names, whose value must be readable
_VERDICTS = (
    *("resolved", "is_resolved", "passed", "pass", "is_correct", "correct", "solved", "is_solved"),
    *("success", "is_success", "succeeded", "successful", "verdict"),
)
_SCORES = ("score", "final_reward", "total_reward", "final_score", "grade")
# These as often hold the agent's answer or the expected one, so only true or false counts.
_ONLY_AS_FLAGS = ("target", "label", "result")
# These may tell of something else, so a verdict in one is only named.
_MAY_BE_VERDICTS = ("status", "final_status", "state", "evaluation", "eval", "judgment", "ok")
_HOLDERS = (
    *("rewards", "verifier_result", "verification", "judge", "grader", "verifier", "feedback"),
    *(*_OWN, "result", "results", "evaluation", "eval", "eval_result", "test_result", "report"),
    *("grading", "grade", "score", "scores", "metrics", "reward_info", "metadata", "info", "extra"),
)
_TELLING_WORDS = frozenset(
    {*_OWN, *_VERDICTS, *_SCORES, "accuracy", "acc", "rating", "won", "failed", "correctness"}
    | {"rewards", "achieved", "exact", "f1"}
)
_PLURALS = ("scores", "rewards")
_SCALE_WORDS = frozenset({"max", "min", "threshold"})
_ERRORS = ("error", "exception", "error_message", "error_type", "exception_info", "exit_status")
_BESIDE_THE_OUTCOME = ("info", "metadata", "result")
_SERVER_FAULT = re.compile(
    r"rate.?limit|overloaded|too many requests|service.?unavailable|bad gateway|gateway time"
    r"|internal.?server.?error|API(?:Connection|Timeout)Error"
    r"|(?:\A|HTTP|status|code|error)\W{0,3}(?:429|50[0234]|529)\b",
    re.IGNORECASE,
)


class StatedOutcome(Struct, frozen=True):
    field: str = ""  # a dotted path
    value: Any = None
    others: tuple[str, ...] = ()  # fields that look like an outcome, and do not agree with this one


def outcome_names(wants_number: bool) -> tuple[str, ...]:
    """In order of preference. A verdict beats a score, unless the user has set a pass mark."""
    return (*_OWN, *_SCORES, *_VERDICTS) if wants_number else (*_OWN, *_VERDICTS, *_SCORES)


def find_outcome(record: Fields, wanted: str | None, wants_number: bool) -> StatedOutcome:
    likely = dict(_likely_fields(record, "", depth=2))
    if wanted and (named := dig(record, *wanted.split("."))) is not None:
        return StatedOutcome(wanted, named)
    if likely.keys() == {"outcome"}:  # as in a native record
        return StatedOutcome("outcome", likely["outcome"])
    field = _preferred(likely, wanted, outcome_names(wants_number))
    value = likely.pop(field, None)
    if value is not None and field.rpartition(".")[2] in _SCORES:
        value = _out_of_maximum(value, as_object(dig(record, *field.split(".")[:-1])))
    chosen = _readable(value)
    others = (
        name
        for name, other in likely.items()
        if other is not None and (chosen is None or _readable(other) != chosen)
    )
    return StatedOutcome(field, value, tuple(others))


def server_fault(record: Fields) -> str | None:
    """The record's error, if it is that of a model's server and not of the agent."""
    if record.keys().isdisjoint((*_ERRORS, *_BESIDE_THE_OUTCOME)):
        return None
    holders = (record, *(as_object(record.get(key)) for key in _BESIDE_THE_OUTCOME))
    errors = (as_text(one[key])[:2000] for one in holders for key in _ERRORS if one.get(key))
    return next(filter(_SERVER_FAULT.search, errors), None)


def is_invalidated(record: Fields) -> bool:
    """Whether the record itself says that its grade does not count."""
    marked = record.get("invalidated") is True or bool(as_object(record.get("invalidation")))
    return marked or record.get("reward_valid") is False


def _likely_fields(fields: Fields, above: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = _likely_name(key)
        if not name or (name != key and name in fields):  # one field in two spellings counts once
            continue
        if isinstance(value, dict):
            if name in (*_OWN, *_SCORES) and "value" in value:
                yield above + key, value["value"]
            elif name in _HOLDERS and depth:
                inner = list(_likely_fields(value, f"{above}{key}.", depth - 1))
                yield from inner or ([(above + key, value)] if name in (*_OWN, *_PLURALS) else ())
        elif _looks_like_outcome(name, value) or (name in _HOLDERS and _lists_scores(value)):
            yield above + key, value


@lru_cache(maxsize=1024)
def _likely_name(key: str) -> str:
    """The key as a column's name, if it might give or hold an outcome."""
    name = column_name(key)
    is_listed = name in (*_HOLDERS, *_ONLY_AS_FLAGS, *_MAY_BE_VERDICTS)
    return name if is_listed or _is_telling(name) else ""


def _looks_like_outcome(name: str, value: Any) -> bool:
    if name in (*_ONLY_AS_FLAGS, *_MAY_BE_VERDICTS):
        is_word = isinstance(value, str) and value.isalpha() and len(value) > 3
        return isinstance(value, bool) or (is_word and _readable(value) is not None)
    return _is_telling(name)


def _lists_scores(value: Any) -> bool:
    return any("score" in entry for entry in objects_in(value))


def _is_telling(name: str) -> bool:
    words = name.split("_")
    return not _TELLING_WORDS.isdisjoint(words) and _SCALE_WORDS.isdisjoint(words)


def _preferred(likely: Fields, wanted: str | None, names: tuple[str, ...]) -> str:
    """The shallowest readable field with the best name, or none."""
    names = (*([column_name(wanted)] if wanted else []), *names, *_ONLY_AS_FLAGS)
    ranked = []
    for field, value in likely.items():
        name, depth = column_name(field.rpartition(".")[2]), field.count(".")
        # An `outcome` of null says that there is none, whatever else the record holds.
        decides = not depth and (name == "outcome" or (name == "reward" and value is not None))
        is_answer = name in _ONLY_AS_FLAGS and name != "result" and not isinstance(value, bool)
        if name in names and not is_answer and (decides or _readable(value) is not None):
            is_unwanted = not wanted or name != names[0]
            ranked.append((is_unwanted, depth, names.index(name), field))
    return min(ranked)[-1] if ranked else ""


def _out_of_maximum(score: Any, beside: Fields) -> Any:
    number, maximum = _readable(score), _readable(beside.get("max_score"))
    return number / maximum if maximum and isinstance(score, int | float) and number else score


def _readable(value: Any) -> float | None:
    with suppress(DataError):
        return parse_outcome(value)
    return None
