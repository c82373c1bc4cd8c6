"""How much a value looks like a secret, whatever it is called."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise, product
from string import ascii_letters, digits


class Look(IntEnum):
    STAND_IN = 0  # `$TOKEN`, `<your key>`, a path, a sentence
    LITERAL = 1  # `swordfish`
    CHOSEN = 2  # `hunter2Xq`
    GENERATED = 3  # a long random string


# Each letter, then those that commonly follow it: 94% of the pairs in the words of Python's
# standard library, and a third of those in random letters.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeilou cacehiklortu dadeilosu eacdefgilmnpqrstvwxy faefioru gehirsu "
    "haeiot iabcdefglmnoprstvz ke ladeilostuy maeimopsu nacdefginostuv obcdiklmnoprstuvw "
    "paeiloprtuy qu racdegimnorstuy sacehiopstuwy taehilorstuy ubceilmnprst vaei waehior xcit "
    "ypst ze"
)
_RARE, _COMMON = 1, 2
# Of letters and digits, but not two digits. A capital after a small letter is never common.
_PAIR_KINDS = {
    **dict.fromkeys(product(ascii_letters, ascii_letters + digits), _RARE),
    **dict.fromkeys(product(digits, ascii_letters), _RARE),
    **{
        pair: _COMMON
        for a, *followers in map(list, _FOLLOWERS.split())
        for b in followers
        for pair in ((a, b), (a.upper(), b), (a.upper(), b.upper()))
    },
}
_SHORTEST_CHOSEN, _SHORTEST_GENERATED = 8, 16

_STAND_IN = re.compile(
    r"""(?ix) none|null|nil|true|false|yes|no|undefined|\W*|.*(?:\.\.\.|…|\*\*\*|xxxx).*
    | \[(?:masked|redacted|hidden|filtered)\]? | <[^>]*> | (?:\$[{(]|\{\{|\{%|\#\{|<%|%[({]).*
    | [\w\ -]{0,20}(?:\$?\{[^{}]*\}|%s)+ | %\w+%? | @[\w.]+@ | \$\d | (?-i:\$[A-Z_][A-Z_\d]*)
    | \[?(?:pass(?:word|wd)?|pwd|token)\]* | <\w+>\]+ | /[\^\[(].*
    | \ *[,+).;]\ .* | [~^<>=v]*\d+\.\d[\d.]* | \d{1,3} | [a-z]+://[^@]*"""
)
_STAND_IN_WORDS = re.compile(
    r"(?i)your|here$|example|placeholder|dummy|fake|redacted|change.?me|replace|^todo$|^empty$"
    r"|^(?:[$@:*&!]|[.~]{0,2}/|[a-z]:\\)|^str(?:ing)?$|^required\b|\.(?:pem|json|txt|key|crt)$"
)
_SENTENCE = re.compile(r"[^\W\d]\S* \S+ \S.*|.*[\s:.?]$", re.DOTALL)
# Digits that belong to a term, or that number a variable.
_TERMS = re.compile(
    r"(?i)(?:sha|md|base|b|utf-?|oauth|auth|argon|pbkdf|aes|rsa|ed|[ehr]s|x|u?int|bytes|char)"
    r"(?:512|509|384|256|25519|128|64|32|16|8|5|2|1|0)(?!\d)|\b(?:s3|ec2|k8s|[iu](?:8|32|64))\b"
    r"|(?:pass(?:word)?|pwd?|token|key|secret|arg|param|value|str)\d(?![a-z\d])"
)
# Letters with digits or signs. With words apart, as in names, it takes more than a small number.
_MIXED = re.compile(
    r"(?=.*[A-Za-z]{2})(?:(?=.*[\d!@#$%^&*])[^\s_./:()\[\]-]+|(?=.*(?:\d{3}|\d[a-z]))[\w!@#-]+)"
)
_HEXADECIMAL = re.compile(r"(?=\d*[a-f])[\da-f]{16,}")
_DIGIT = re.compile(r"\d")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def look_of(value: str) -> Look:
    return _look_of(value[:256])


@lru_cache(maxsize=4096)
def _look_of(value: str) -> Look:
    if _STAND_IN.fullmatch(value):
        return Look.STAND_IN
    if is_random(value):
        return Look.GENERATED if len(value) >= _SHORTEST_GENERATED else Look.CHOSEN
    numbered = has_own_digits(value)
    if _STAND_IN_WORDS.search(value) and not (numbered and value.isalnum()):
        return Look.STAND_IN
    if len(value) >= _SHORTEST_CHOSEN and _MIXED.fullmatch(_TERMS.sub("", value[:64])):
        return Look.CHOSEN
    return Look.LITERAL


def is_random(value: str) -> bool:
    """Whether it is one word, too unlike language to be a name that somebody made up."""
    if len(value) < _SHORTEST_CHOSEN or " " in value or not value.isascii():
        return False
    if _HEXADECIMAL.fullmatch(value):
        return True
    sample = _TERMS.sub("_", value[:96])
    kinds = bytes(filter(None, map(_PAIR_KINDS.get, pairwise(sample))))
    if len(kinds) < (_SHORTEST_CHOSEN - 2 if _DIGIT.search(sample) else 11):
        return False
    return kinds.count(_COMMON) < 0.47 * len(kinds)


def has_own_digits(value: str) -> bool:
    """True of `hunter2`, but not of `sha256` or `password1`."""
    return _DIGIT.search(_TERMS.sub("", value[:64])) is not None


def is_sentence(value: str) -> bool:
    return _SENTENCE.fullmatch(value) is not None and not has_own_digits(value.rpartition(" ")[2])


def words_of(name: str) -> list[str]:
    """`dbPassword`, `DB_PASSWORD` and `db.password` are all `db` and `password`."""
    return [word.lower() for word in _WORDS.findall(name)]
