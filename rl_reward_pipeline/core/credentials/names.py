"""How strongly a name says that its value is a secret, and whether the two together do."""

import re
from enum import IntEnum
from functools import lru_cache

from rl_reward_pipeline.core.credentials.values import Look, is_sentence, look_of, words_of


class Hint(IntEnum):
    NONE = 0  # `max_tokens`, `password_file`
    FAINT = 1  # `key`, `signature`
    FAIR = 2  # `token`, `auth`
    STRONG = 3  # `password`, `api_key`


# A strong name hides any literal, a fair one a chosen password, and a faint one only random text.
_ENOUGH = 4

# These read a name's words, joined by "_".
_VARIANT = re.compile(r"(?:_(?:\d+|prod|production|dev|staging|test|value|base|string|b|data))+$")
_STRONG = re.compile(
    r"(?:password|passwd|passphrase|passcode|(?<!old)pwd|(?:^|_)psk"
    r"|(?:db|pg|sql|smtp|mail|ftp|redis|admin|root|user|ssh|store|key|require)_?pass"
    r"|(?:api|access|secret|private|signing|encryption|license|auth|account|master|client|app"
    r"|subscription|service)_?key|(?:api|client|app|jwt|consumer|signing|session|webhook)_?secret"
    r"|(?:api|access|auth|refresh|bearer|bot|session|private|security)_?token)$"
)
_STRONG_VARIABLE = re.compile(r"(?:[A-Z\d]_(?:PASS|TOKEN)|SECRET)(?:_?\d+)?$")
_FAIR = re.compile(
    r"(?:secret|token|credentials?|authorization|(?:^|_)(?:auth|pass|pw)|sess(?:ion)?id)$"
)
_FAINT = re.compile(
    r"password|secret|(?:^|_)token|(?:api|access)_?key|key$|^sig$|(?:amz|goog)_signature$"
)
_ORDINARY = re.compile(
    r"(?:^|_)(?:(?:[be]os|pad|unk|sep|cls|mask|stop|start|end|next|last|first|prev|page|per|max"
    r"|num|special|continuation|pagination|sync|cancellation)_?tokens?|(?:to|must|should)_pass"
    r"|(?:primary|foreign|sort|partition|cache|public|pub|unique|idempotency|object|row|host|gpg"
    r"|dedup|routing|run|s_3)_?key|ids?|name|file|path|dir|url|uri|endpoint|type|field|header|env"
    r"|arn|ref|hash|hashers?|digest|fingerprint|sha|prefix|pattern|regex|chars|alphabet)$"
)
_OF_SECRETS = re.compile(r"(?i)pass|secret|token|key|credential")
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_DIGEST = re.compile(r"[\da-f-]+|[\dA-F-]+|\w+:.*")


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    name = name[-64:]
    words = _VARIANT.sub("", "_".join(words_of(name)))
    if words.endswith("password_hash"):
        return Hint.FAIR
    if _ORDINARY.search(words):
        return Hint.NONE
    if _STRONG.search(words) or _STRONG_VARIABLE.search(name):
        return Hint.STRONG
    if _FAIR.search(words) or name.endswith("_KEY"):
        return Hint.FAIR
    return Hint.FAINT if _FAINT.search(words) else Hint.NONE


def is_secret(name: str, value: str, *, assigned: bool = True) -> bool:
    """Judges a literal value. One that is not `assigned` only stands near the name."""
    hint, look = hint_of(name), look_of(value)
    if look is Look.STAND_IN or hint + look - (not assigned) < _ENOUGH:
        return False
    if look is Look.LITERAL:
        return not _only_speaks_of(name, value)
    return hint is not Hint.FAINT or name.lower() != "key" or not _DIGEST.fullmatch(value)


def _only_speaks_of(name: str, value: str) -> bool:
    """As `"access_token"`, `"OPENAI_API_KEY"` and `"The password is too short"` do."""
    if _VARIABLE.fullmatch(value) or "".join(words_of(value)) in "".join(words_of(name)):
        return value.isascii()
    return is_sentence(value) and (value[0].isupper() or bool(_OF_SECRETS.search(value)))
