"""Secrets that are known by where they stand: in a URL, a cookie, a command or a key file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rl_reward_pipeline.core.credentials.assignments import Span
from rl_reward_pipeline.core.credentials.cues import cue
from rl_reward_pipeline.core.credentials.values import Look, look_of

_WORD = r"""(?:\\?["'])?(?P<secret>(?<=")[^"\\\n]{1,256}|(?<=')[^'\n]{1,256}|[^\s"'\\]{1,256})"""
_OPTIONS = r"(?:[^\n|;]{0,120}? )?"
_SECOND_ARGUMENT = rf"""\([^\n,()]{{1,64}}+, ?(?=\\?["']){_WORD}"""
_URL_PASSWORD = (
    r"""[^\s:/"'\\]{0,128}+:(?!\d{1,5}[/?#,])"""
    r"""(?P<secret>[^\s/"\\]{1,512}(?=@)|[^\s@"\\]{1,128}+(?=@))"""
)
_WEBHOOK = rf"[\w.]{{1,40}}/(?:services|api/webhooks)/(?:\w{{9,20}}/){{1,2}}{_WORD}"
_CURL_USER = rf"""(?:[^\n|;]{{0,200}}? )?(?:-u|--user)[ =]?\\?["']?[^\s:]{{1,64}}+:{_WORD}"""
_PIPED = (
    r"""(?:-n )?["']?(?:\w{1,32}:)?(?P<secret>[^\s"'|]{1,256}+)["']? ?\| ?"""
    r"(?:sudo -s|(?:sudo )?chpasswd|[^\n|]{0,120}--(?:password-stdin|with-token))"
)
_NAMED_AFTERWARDS = (
    r'(?P<secret>[^"]{1,256}+)" (?:key|name)="[\w.:-]{0,64}?(?:password|secret|token|key)"'
)


class _Place(NamedTuple):
    pattern: re.Pattern[str]  # for lower-cased text
    least: Look  # that its value must be
    sign: str  # a quick pattern that the text must hold too


def _place(start: str, rest: str, least: Look = Look.LITERAL, sign: str = "") -> _Place:
    return _Place(re.compile(start + rest), least, sign or start)


_AFTER_URL = r'://[^ \n"]*@'
_AMONG_OPTIONS = "(?s:securestring.* -| -.*securestring)"
_PLACES = [
    _place("://", _URL_PASSWORD, sign=_AFTER_URL),
    _place("://", r"(?P<secret>[\w-]{16,}+)@", Look.GENERATED, _AFTER_URL),
    _place("://", _WEBHOOK, Look.GENERATED, "/services/|/api/webhooks/"),
    _place("bearer ", r" {0,8}(?P<secret>[\w.~+/-]{6,}+=*)", Look.CHOSEN),
    _place("login ", _WORD, Look.GENERATED),
    _place("mysql", rf"[^\n|;]{{0,120}}? -p(?!\d{{1,5}}\b){_WORD}", sign="mysql.* -p"),
    _place("sshpass -p", rf" ?{_WORD}"),
    _place("redis-cli ", rf"{_OPTIONS}-a {_WORD}"),
    _place("curl ", _CURL_USER, sign="curl .*-u"),
    _place("login ", rf"{_OPTIONS}-p {_WORD}"),
    _place("securestring ", _WORD, Look.CHOSEN, _AMONG_OPTIONS),
    _place("login", _SECOND_ARGUMENT, Look.CHOSEN, r"login\("),
    _place("auth", rf"(?: ?= ?)?{_SECOND_ARGUMENT}", Look.CHOSEN, r"auth[ =]*\("),
    _place("password '", r"(?P<secret>[^'\s]{1,256})'"),
    _place("identified ", r"(?:with \w{1,40} )?by '(?P<secret>[^'\n]{1,256})'", sign="by '"),
    _place("echo ", _PIPED, sign="sudo -s|chpasswd|--password-stdin|--with-token"),
    _place(' value="', _NAMED_AFTERWARDS, Look.CHOSEN, '" (?:key|name)="'),
]
_CUED_PLACES = [(cue(place.sign), place) for place in _PLACES]
# Too many programs take -p or -w for other things, so only a value that is no word or path counts.
_SHORT_OPTION = re.compile(r""" -[pw] ["']?(?P<secret>[\w!@#$%^&*+=/-]{8,256}+)(?![^\s"'])""")
_CLIENTS = re.compile(r"sql|mongo|ldap|zip|mosquitto|influx|smb|ipmi|rabbit| -u ")
_GO_ADDRESS = re.compile(r"\(pct@(?P<secret>[^\s:]{1,128}+):")  # user:secret@tcp(, backwards
_PRIVATE_KEY = re.compile(
    r"-----begin [a-z\d ]{0,30}private key(?: block)?-----(?P<secret>"
    r"(?:[^-]++|-(?!----))*+(?=-----end)|(?:(?:\s|\\+[nr]){1,16}+[a-z\d+/=]{16,}+)++)"
)
_COOKIES = re.compile(r"""cookies?(?:\\?["'])?\]? ?[:= ] ?(?P<jar>[^\n]{1,8192}+)""")
_CURL_COOKIES = re.compile(r""" -b (?P<jar>[^\n]{1,8192}+)""")
_COOKIE = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,64}+)(?:=\\?"?|["']: ?["'])(?P<secret>[^\s;,"'\\]++)"""
)
_SESSION = re.compile(r"sess|sid|auth|token|jwt|[cx]srf|remember|login")
PLACE_SIGNS = [
    *(place.sign for place in _PLACES),
    *("-----begin ", "cookie", " -b ", " -[pw] ", r"@tcp\("),
]


def placed_secrets(text: str, folded: str) -> Iterator[Span]:
    for is_in, place in _CUED_PLACES:
        if is_in(folded):
            yield from _at_least(place.least, text, place.pattern.finditer(folded))
    if "-" in folded and "-----begin " in folded:
        yield from (match.span("secret") for match in _PRIVATE_KEY.finditer(folded))
    if "cookie" in folded:
        yield from _cookies(text, folded, _COOKIES)
    if " -" in folded:
        if "curl " in folded:
            yield from _cookies(text, folded, _CURL_COOKIES)
        given = (one for one in _SHORT_OPTION.finditer(folded) if _is_to_a_client(folded, one))
        yield from _at_least(Look.CHOSEN, text, given)
    if "(" in folded and "@tcp(" in folded:
        for match in _GO_ADDRESS.finditer(text[::-1]):
            if look_of(match["secret"][::-1]):
                yield len(text) - match.end("secret"), len(text) - match.start("secret")


def _at_least(least: Look, text: str, matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    for start, end in (match.span("secret") for match in matches):
        if look_of(text[start:end]) >= least:
            yield start, end


def _is_to_a_client(folded: str, option: re.Match[str]) -> bool:
    line = folded[max(0, option.start() - 160) : option.start() + 1].rpartition("\n")[2]
    return _CLIENTS.search(line) is not None


def _cookies(text: str, folded: str, header: re.Pattern[str]) -> Iterator[Span]:
    """Sessions and random values go; `theme=dark` and `Path=/` stay."""
    for jar in header.finditer(folded):
        for cookie in _COOKIE.finditer(folded, *jar.span("jar")):
            least = Look.CHOSEN if _SESSION.search(cookie["name"]) else Look.GENERATED
            yield from _at_least(least, text, iter([cookie]))
