"""Secrets that stand after a telling name, in code, configuration, markup or prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rl_reward_pipeline.core.credentials.cues import cue
from rl_reward_pipeline.core.credentials.names import Hint, hint_of, is_secret
from rl_reward_pipeline.core.credentials.values import Look, has_own_digits, look_of

Span = tuple[int, int]

# In lower-cased text: a word that such names hold, and the rest of the name.
_REST = r"[\w-]{0,40}"


def _sign(name_end: str) -> str:
    return f"(?-u:{name_end.replace(_REST, '')})"


_NAME_ENDS = tuple(
    (re.compile(word + rest, re.ASCII), cue(_sign(word + rest)))
    for word, rest in {
        "pass": rf"(?:(?:word|wd|phrase|code){_REST}|(?:_?\d+)?\b)",
        "pw": r"d?\b",
        "psk": r"\b",
        "secret": _REST,
        "token": _REST,
        "key": _REST,
        "credential": r"s?\b",
        "auth": r"(?:orization)?\b",
        "sess": r"(?:ion)?id\b",
        "sig": r"(?:nature)?\b",
    }.items()
)
NAME_SIGNS = [_sign(pattern.pattern) for pattern, _ in _NAME_ENDS]
_NAME_START = re.compile(r"[\w.-]*(?:(?<=^yek) (?:ipa|terces|ssecca|esnecil)\b)?", re.I | re.A)

_CLOSE = r"""(?:\\{0,7}["'`])?\]?\*{0,2}"""
_CLOSERS = ")]}>.:"
_GAP = r"[ \t]{0,32}+"
_TYPE = (
    r"(?:[\w.&'*|?: ]|\[[^\[\]\n]{0,60}+(?:\[[^\]\n]{0,40}+\])?+\]|<[^\n=>]{0,40}+>{1,3}+"
    r"|\(\w{1,4}\)|\{ get;[^}\n]{0,20}+\}){1,60}+"
)
_ATTRIBUTES = r"""(?:\s{1,32}[\w:.-]{1,40}=\\?["'][^"'<>]{0,200}["']){0,4}"""


class _Link(NamedTuple):
    """One way from the end of a name to its value."""

    pattern: re.Pattern[str]
    assigns: bool  # else the value only stands near the name, and must itself look more secret
    needs_quotes: bool = False
    before: re.Pattern[str] | None = None  # what must stand before the name


_LINKS = (
    # ${PASSWORD:-value}
    _Link(re.compile(r":?[-=]|:(?![?+])"), True, before=re.compile(r"\$\{$")),
    # password = value, "password": value, **Password:** value
    _Link(re.compile(rf"{_CLOSE}{_GAP}(?:=>|[:?]?=(?!=)|:(?![:?+-])|<-)(?:\*\* )?{_GAP}"), True),
    # password: str = "value", password == "value"
    _Link(
        re.compile(rf"(?:(?=[?:\[]){_TYPE}| {_TYPE}(?<= ))={_GAP}|{_CLOSE}{_GAP}[=!]==?{_GAP}"),
        True,
        True,
    ),
    # ENV PASSWORD value, --password value
    _Link(re.compile(r"[ \t]{1,32}+"), True, before=re.compile(r"\b(?:ENV|setenv|setx) {1,8}$")),
    _Link(re.compile(r""" (?![ -])|["'], ?(?=["'][^-])"""), True, before=re.compile("--$")),
    # <password>value</password>
    _Link(
        re.compile(rf"{_ATTRIBUTES}>\s{{0,32}}(?:<!\[CDATA\[)?(?=[^<]{{1,4096}}+</)"),
        True,
        before=re.compile(r"<(?:\w+:)?$"),
    ),
    # name="password" value="value", <key>password</key><string>value</string>
    _Link(
        re.compile(
            rf"""{_CLOSE}{_ATTRIBUTES},?\s{{1,32}}["']?(?:\w+:)?[Vv]alue["']?(?:=|: ?)"""
            r"|</\w{1,16}>\s{0,32}<(?:value|string)>"
        ),
        True,
    ),
    # variable "password" { default = "value" }
    _Link(re.compile(r'" \{(?:[^{}]{0,200}?\s)?default\s{0,16}= '), True, True),
    # set("password", "value"), setPassword("value"), env.PASSWORD || "value"
    _Link(re.compile(rf"{_CLOSE}(?:, ?(?:default=)?|\(|\)? (?:or|\|\||\?\?|\?:) )"), False, True),
    # <item name="password">value</item>, the password is value, a value on the next line
    _Link(
        re.compile(
            rf"""["']{_ATTRIBUTES}>|{_CLOSE}(?::| =)(?: [|>(]-?)?\r?\n{_GAP}"""
            rf"|{_CLOSE}(?: (?:is|to|was|provided|set to|[|│]|--body)|{_GAP}[|│])?:?[ \t]{_GAP}"
        ),
        False,
    ),
)
_ANY_LINK = re.compile(r"""[\s"'`\]\\*:=?(,<>\[!-]""")

_SCHEME = r"(?:(?i:bearer|basic|token|bot|negotiate|apikey) )?"
_QUOTED = re.compile(
    rf"""(?:[bfruN@]|\[)?(?:"(?:"")?{_SCHEME}(?P<a>(?:[^"\\\n]|\\.){{0,4096}}+)\""""
    rf"""|'(?:'')?{_SCHEME}(?P<b>(?:[^'\\\n]|\\.){{0,4096}}+)'|`{_SCHEME}(?P<c>[^`\s]{{0,512}}+)`"""
    rf"""|(?P<quote>\\{{1,7}}["']){_SCHEME}(?P<d>.{{0,512}}?)(?P=quote))"""
)
_IN_BARE = (
    r"""(?:[^\s"'`\\&;,<]|<(?![/\w]{1,32}>|/)|[&;,](?![\w -]{1,32}=|[\s&"']|$)|\\(?![nrt"'\\]))"""
)
# Only its start is judged, since a value that is no secret is searched again for names.
_BARE = re.compile(rf"""\\{{0,7}}["']?{_SCHEME}(?P<value>{_IN_BARE}{{1,64}}+)""")
_BARE_REST = re.compile(f"{_IN_BARE}*+")
_SHELL_DEFAULT = re.compile(r"""["']?\$\{\w{1,64}:?[-=]""")
_WRAPPER = re.compile(r"(?:new )?[\w.:\[\]]{1,32}\((?:default=)?|[\w.]{1,64} (?:or|\|\||\?\?) ")
_CODE = re.compile(
    r"[(\[{].*|[&*!]?(?P<head>[A-Za-z_$][\w$.:]*)(?:(?P<opens>[(\[]|->)|[<?]|\.[A-Za-z_]|::).*"
)
_ONE_WORD = re.compile(r"[a-z]+(?:-[a-z]+)*")
_GOES_ON = re.compile(r"[,)}]|[ \t]+[^\s#]")
_EVERYDAY = re.compile(
    r"pass(?:word|wd)?|pwd?|key|token|value|val|data|text|raw|hash(?:ed)?|input|new|old|bytes|int"
    r"|bool(?:ean)?|any|number|object|optional|(?:in)?correct|(?:in)?valid|missing|expired|unknown"
    r"|unset|ok|error|failed|result|default|hidden|await|not|lambda|function|self|this"
    r"|options?|flag|argument|requires|is|was|must|and|or|to|for|with"
)


def without_scheme(value: str) -> str:
    """What follows `Bearer` or `Basic`, if the value starts so."""
    return re.sub(f"^{_SCHEME}", "", value)


def assigned_secrets(text: str, folded: str) -> Iterator[Span]:
    for name_end, is_in in _NAME_ENDS:
        if not is_in(folded):
            continue
        position = 0
        while match := name_end.search(folded, position):
            position = match.end()
            if _ANY_LINK.match(text, position) and (span := _secret_after(text, position)):
                yield span
                position = span[1]


def _secret_after(text: str, end: int) -> Span | None:
    backwards = _NAME_START.match(text[max(0, end - 64) : end][::-1])
    name = backwards[0][::-1].lstrip("-") if backwards else ""
    if hint_of(name) is Hint.NONE:
        return None
    start = end - len(name)
    for link in _LINKS:
        found = link.pattern.match(text, end)
        if found and (not link.before or link.before.search(text, max(0, start - 16), start)):
            span = _quoted_secret(text, name, link, found.end())
            if span := span or _bare_secret(text, name, link, found):
                return span
    return None


def _quoted_secret(text: str, name: str, link: _Link, position: int) -> Span | None:
    wrapper = _WRAPPER.match(text, position) if link.assigns else None
    quoted = _QUOTED.match(text, wrapper.end() if wrapper else position)
    if not quoted or _SHELL_DEFAULT.match(text, position):
        return None
    start, end = quoted.span(quoted.lastgroup or 0)
    value = text[start:end]
    # In getenv("NAME"), ["a message"] and `a command`, words are no secret.
    if (wrapper or quoted[0][0] in "[`") and look_of(value) is Look.LITERAL:
        return None
    return (start, end) if is_secret(name, value, assigned=link.assigns) else None


def _bare_secret(text: str, name: str, link: _Link, found: re.Match[str]) -> Span | None:
    default = _SHELL_DEFAULT.match(text, found.end())
    if link.needs_quotes or (not default and _QUOTED.match(text, found.end())):
        return None
    bare = _BARE.match(text, (default or found).end())
    if not bare or look_of(bare["value"]) is Look.STAND_IN:
        return None
    value, start = bare["value"].rstrip(_CLOSERS), bare.start("value")
    if not is_secret(name, value, assigned=link.assigns) or _is_code(value):
        return None
    if look_of(value) is Look.LITERAL:
        if found[0] == " " and value.isalpha() and (value.isupper() or _EVERYDAY.fullmatch(value)):
            return None  # --password PASSWORD, the --password option
        if not (default or link.before or _is_setting(text, name, found, start, value)):
            return None
    whole = _BARE_REST.match(text, start)
    return start, start + len(whole[0].rstrip(_CLOSERS) if whole else value)


def _is_code(value: str) -> bool:
    """A call, an attribute or a collection, such as `next(words)` and `args.token`."""
    code = _CODE.fullmatch(value)
    if code is None:
        return False
    if look_of(value) <= Look.LITERAL:
        return True
    if code["opens"]:
        return len(code["head"]) > 2 and not has_own_digits(code["head"])
    return "." in value and all(look_of(part) <= Look.LITERAL for part in value.split("."))


def _is_setting(text: str, name: str, link: re.Match[str], start: int, value: str) -> bool:
    """Tells `password: swordfish` from `password=given)` and `password: must be longer`."""
    end = start + len(value)
    is_tight, goes_on = link[0] == "=", _GOES_ON.match(text, end)
    if "_" not in value and len(value) > 3 and has_own_digits(value):
        return is_tight or not goes_on or goes_on[0] not in ",)}"
    if _EVERYDAY.fullmatch(value) or (goes_on and (goes_on[0] in ",)}" or not is_tight)):
        return False
    if name.isupper() and " =" not in link[0]:
        return not value.isupper()
    if not _ONE_WORD.fullmatch(value) or "pass" not in name.lower():
        return False
    named_at = link.start() - len(name)
    opens_the_line = text[max(0, named_at - 1) : named_at] in "\n" and "." not in name
    return is_tight or (not text.startswith(";", end) and (opens_the_line or "=" not in link[0]))
