"""Where credentials lie in a text.

Every pattern starts with a literal and is tried only if that literal is present, and every
repeat is bounded or consumes what it reads, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

Span = tuple[int, int]

_KEY_SHAPES = {
    "sk-": r"(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}",  # OpenAI, Anthropic
    "sk_": r"(?:live|test)_\w{10,}",  # Stripe
    "rk_": r"(?:live|test)_\w{10,}",
    "gsk_": r"\w{30,}",  # Groq
    "gh": r"[pousr]_[A-Za-z\d]{20,}",
    "github_pat_": r"\w{20,}",
    "glpat-": r"[\w-]{16,}",
    "xox": r"[abeprs]-[\w-]{10,}",  # Slack
    "hooks.slack.com/services/": r"[\w/]{20,}",
    "AKIA": r"[A-Z\d]{16}\b",  # AWS
    "ASIA": r"[A-Z\d]{16}\b",
    "AIza": r"[\w-]{30,}",  # Google
    "ya29.": r"[\w-]{20,}",
    "hf_": r"[A-Za-z\d]{30,}",
    "npm_": r"[A-Za-z\d]{30,}",
    "pypi-": r"AgE[\w-]{30,}",
    "nvapi-": r"[\w-]{30,}",
    "SG.": r"[\w-]{16,64}\.[\w-]{16,}",  # SendGrid
    "eyJ": r"[\w-]{8,512}+\.[\w-]{8,}+(?:\.[\w-]*)?",  # JSON Web Token
}
# A key starts a word, which it also does after an escaped line break.
_SHAPES = tuple(
    (start, re.compile(rf"{s}(?:(?<![A-Za-z\d]{s})|(?<=\\[nrt]{s})){rest}", re.ASCII))
    for start, rest in _KEY_SHAPES.items()
    for s in [re.escape(start)]
)

_WORD = r"""(?:\\?["'])?(?P<secret>(?<=")[^"\\\n]{1,256}|(?<=')[^'\n]{1,256}|[^\s"'\\]+)"""
# These read lower-cased text.
_SETTINGS = {
    "-----begin ": r"[a-z\d ]{0,30}private key(?: block)?-----(?P<secret>"
    r"(?:[^-]++|-(?!----))*+(?=-----end)|(?:(?:\s|\\+[nr]){1,16}+[a-z\d+/=]{16,}+)++)",
    "://": r"""[^\s:/"'\\]{0,128}+:(?!\d{1,5}[/?#,])"""
    r"""(?P<secret>[^\s/"\\]{1,512}(?=@)|[^\s@"\\]{1,128}+(?=@))""",
    "bearer ": r" {0,8}(?P<secret>(?=[a-z._~+/-]{0,20}+\d|[\w.~+/-]{20})[\w.~+/-]{6,}=*)",
    "mysql": rf"[^\n|;]{{0,120}}? -p{_WORD}",
    "sshpass -p": rf" ?{_WORD}",
    "redis-cli ": rf"(?:[^\n|;]{{0,120}}? )?-a {_WORD}",
    "docker login ": rf"(?:[^\n|;]{{0,120}}? )?-p {_WORD}",
    "curl ": r"""(?:[^\n|;]{0,200}? )?(?:-u|--user)[ =]?\\?["']?[^\s:]{1,64}+:"""
    r"""(?P<secret>[^\s"'\\]+)""",
    "password '": r"(?P<secret>[^'\n]{1,256})'",
    "identified ": r"(?:with \w{1,40} )?by '(?P<secret>[^'\n]{1,256})'",
}
_PLACES = tuple((start, re.compile(re.escape(start) + rest)) for start, rest in _SETTINGS.items())

_SUFFIX = r"(?:[_-]?(?:\d{1,3}|prod|production|dev|staging|test|value|base|string|b64|hash))?"
_SEPARATOR = (
    r"""(?P<separator>\\{0,7}["']?\]?[ \t]{0,16}+(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,16}"""
    r"""|["']?,?\s{0,32}+["']?value["']?: ?"""  # {name: DB_PASSWORD, value: ...}
    r"""|(?P<after_option> |["'], ?))"""
)
_NAME_ENDS = tuple(
    (word, re.compile(f"{word}{ending}{_SUFFIX}{_SEPARATOR}"))
    for word, ending in {
        "pass": "(?:word|wd|phrase)?",
        "pwd": "",
        "secret": "",
        "token": "",
        "key": "",
        "credential": "s?",
        "auth": "(?:orization)?",
        "cookie": "",
    }.items()
)
_SECRET_NAME = re.compile(
    r"(?:password|passwd|passphrase|secret|credentials?|authorization|^(?:set_)?cookie|_auth"
    r"|(?<!old)pwd|token|(?:db|pg|sql|smtp|mail|ftp|redis|admin|root|user|ssh)_?pass"
    r"|(?:api|access|secret|private|signing|encryption|license|auth|account|master|client|app"
    rf"|subscription|service)_?key){_SUFFIX}$"
)
_SECRET_VARIABLE = re.compile(r"[A-Z\d]_(?:KEY|PASS)(?:_?\d+)?$")
_ORDINARY_NAME = re.compile(
    r"(?:^|_)(?:(?:[be]os|pad|unk|sep|cls|mask|stop|start|end|next|last|first|prev|page|per|max"
    r"|num|special|continuation)_?token|(?:primary|foreign|sort|partition|cache|public|unique)_key"
    r"|(?:to|must|should)_pass)$"
)
_NAME_START = re.compile(r"[\w.-]*")
_QUOTED = re.compile(
    r"""[bfr]?(?:"(?P<a>(?:[^"\\\n]|\\.){0,4096}+)"|'(?P<b>(?:[^'\\\n]|\\.){0,4096}+)'"""
    r"""|(?P<quote>\\{1,7}["'])(?P<c>.{0,512}?)(?P=quote))"""
)
_BARE = re.compile(
    r"""\\{0,7}["'`]?(?:(?:bearer|basic|token) )?"""
    r"""(?P<value>(?:[^\s"'`\\&;,]|[&;,](?![\w-]{1,32}=|[\s&"']|$)|\\(?![nrt"'\\]))++)"""
)
_NO_SECRET = re.compile(
    r"(?i:none|null|nil|true|false|str|string|\*+|\[masked\]?)|\$[A-Z_][A-Z_\d]*|\$[{(].*|<[^>]*>"
    r"|\{\{.*|\{\w*\}|[{\[]|"
)
_CODE = re.compile(r"[A-Za-z_.]+[(\[].*|(?:self|args|os|config|settings)\.[A-Za-z_.]+")
_PLAIN_WORD = re.compile(r"[A-Za-z_.]{1,19}|\W+|\d{1,5}")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a variable, header or JSON key of this name holds a credential."""
    folded = name[-64:].lower().replace("-", "_")
    named = _SECRET_NAME.search(folded) or _SECRET_VARIABLE.search(name[-64:])
    return bool(named) and not _ORDINARY_NAME.search(folded)


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret, as `$TOKEN`, `<key>` and `null` do."""
    return _NO_SECRET.fullmatch(value) is not None


def find_credentials(text: str) -> list[Span]:
    """The spans to hide, in no order. They may overlap."""
    folded = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    spans: list[Span] = []
    for start, pattern in _SHAPES:
        if start in text:
            spans += (match.span() for match in pattern.finditer(text))
    for start, pattern in _PLACES:
        if start in folded:
            found = (match.span("secret") for match in pattern.finditer(folded))
            spans += (span for span in found if not is_placeholder(text[slice(*span)]))
    for word, pattern in _NAME_ENDS:
        if word in folded:
            spans += _assigned_values(text, folded, pattern)
    return spans


def _assigned_values(text: str, folded: str, name_end: re.Pattern[str]) -> Iterator[Span]:
    position = 0
    while match := name_end.search(folded, position):
        position = match.end()
        name, separator = _name_before(text, match.start("separator")), match["separator"]
        if not is_secret_name(name) or (match["after_option"] and not name.startswith("--")):
            continue
        if quoted := _QUOTED.match(folded, position):
            start, end = quoted.span(quoted.lastgroup or 0)
        elif bare := _BARE.match(folded, position):
            start, position = bare.span("value")
            end = start + len(bare["value"].rstrip(")]}"))
            if _is_code_or_prose(name, separator, text[start:end]):
                # A short value may itself hold an assignment; a long one is not read twice.
                position = start if end - start < 128 else end
                continue
        else:
            continue
        position = end
        if not is_placeholder(text[start:end]):
            yield start, end


def _name_before(text: str, end: int) -> str:
    backwards = _NAME_START.match(text[max(0, end - 64) : end][::-1])
    return backwards[0][::-1] if backwards else ""


def _is_code_or_prose(name: str, separator: str, value: str) -> bool:
    """Tells `token = next(words)` and `unexpected token: else` from an unquoted secret."""
    if name.lower() == "pwd":
        return value.startswith("/") or separator != "="
    if separator == " ":
        return value.startswith("-") or (value.isalpha() and value.isupper())
    if separator == "=" and name.isupper():
        return False
    if value == name or _CODE.fullmatch(value):
        return True
    everyday = name.lower() in {"token", "secret", "authorization", "cookie", "credentials"}
    return everyday and separator != "=" and _PLAIN_WORD.fullmatch(value) is not None
