"""Providers' tokens, which are known by their shape. Most shapes come from Kingfisher's rules.

They are loaded only for a random word that has the sign of one, and that nothing here accounts for.
Only the offline scanner is used: no token is ever checked with its provider.
"""

import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rl_reward_pipeline.core.credentials.assignments import Span
from rl_reward_pipeline.core.credentials.cues import cue
from rl_reward_pipeline.core.credentials.token_signs import TOKEN_SIGN
from rl_reward_pipeline.core.credentials.values import is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_SHORTEST_TOKEN = 20
_SHORTEST_TAIL = 12
_LONGEST_READ = 1024

# Those that agents' logs hold most often, and those that the rules lack or tie to a context.
_PREFIXES = (
    *("sk-", "sk_", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "AIza", "ya29.", "xox"),
    *("whsec_", "GOCSPX-", "hvs.", "tvly-", "tskey-", "sq0csp-", "nfp_", "dapi", "ATATT", "pypi-"),
)
_EXACT = re.compile(r"(?:AKIA|ASIA)[A-Z\d]{16}|eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*)?")
_PLAIN_NAME = re.compile(r"(?:[A-Z]?[a-z]{2,14}+(?![a-z])|[_.-]|\d{1,4}+(?!\w)){1,12}+")
_NO_TOKEN = re.compile(
    r"[\da-fA-F.-]+|(?:call|toolu|msg|req|resp|rs|fc|run|chatcmpl|sha\d+)[_-].*|.*\.[a-z]{1,4}"
)
_RULE_START = re.compile(
    r"(?:\(\?i\)|\\b|\((?!\?))*((?:[\w-]|\\\.)+(?:[_-]|\\\.)|\w{4,}(?=\[))", re.ASCII
)

# One pass of C marks the characters of words, so that finding the long ones needs no pattern.
_IN_WORDS = (string.ascii_letters + string.digits + "_.-").encode()
_MARKS = bytes(byte in _IN_WORDS for byte in range(256))
_LONG_WORD = b"\x01" * _SHORTEST_TOKEN
_BLOB = re.compile(r"[A-Za-z\d+/]{200,}")  # such as an image
_BASE64_REST = re.compile(r"(?:[+/][\w+/-]*+)?={0,2}", re.ASCII)
_has_long_word = cue(rf"(?-u:[\w.-]{{{_SHORTEST_TOKEN}}})")
_has_sign = cue(TOKEN_SIGN)


def may_hold_token(text: str) -> bool:
    return _has_long_word(text) and _has_sign(text)


def provider_tokens(text: str) -> Iterator[Span]:
    marks, end = text.encode("ascii", "replace").translate(_MARKS) + b"\0", 0
    while (start := marks.find(_LONG_WORD, end)) >= 0:
        end = marks.find(0, start)
        if start and text[start - 1] == "\\" and text[start] in "nrt":
            start += 1
        word = text[start:end].lstrip(".-")
        start, word = end - len(word), word.rstrip(".")
        if _has_sign(word) and _is_token(word[:_LONGEST_READ]):
            rest = _BASE64_REST.match(text, start + len(word))
            is_base64 = rest and (rest[0].endswith("=") or is_random(rest[0]))
            end = rest.end() if rest and is_base64 else start + len(word)
            yield start, end
        elif blob := _BLOB.match(text, start):
            end = max(end, blob.end())


@lru_cache(maxsize=8192)
def _is_token(word: str) -> bool:
    if _PLAIN_NAME.fullmatch(word):
        return False
    if _EXACT.match(word) or _has_random_tail(word, _PREFIXES):
        return True
    if _NO_TOKEN.fullmatch(word) or not is_random(word[-_SHORTEST_TOKEN - 4 :]):
        return False
    scanner, prefixes = _rules()
    return _has_random_tail(word, prefixes) or any(found.visible for found in scanner.scan(word))


def _has_random_tail(word: str, prefixes: tuple[str, ...]) -> bool:
    """Of any length, since providers change theirs and logs cut them short."""
    if not word.startswith(prefixes):
        return False
    tail = word[max(len(prefix) for prefix in prefixes if word.startswith(prefix)) :]
    return len(tail) >= _SHORTEST_TAIL and (is_random(tail) or is_random(tail[-_SHORTEST_TOKEN:]))


@cache
def _rules() -> tuple["Scanner", tuple[str, ...]]:
    """The scanner, and the literal starts of its rules, such as `glpat-`."""
    from kingfisher_sdk import Rules, Scanner

    rules = Rules()
    patterns = (rules.detail(one["id"])["pattern"] for one in rules.metadata() if one["visible"])
    starts = {found[1].replace("\\", "") for found in map(_RULE_START.match, patterns) if found}
    return Scanner(rules, base64=False), tuple(start for start in starts if len(start) > 2)
