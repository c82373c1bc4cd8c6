"""An exit code, in the many ways that harnesses state one."""

import re
from typing import NamedTuple

_EDGE = 400  # characters at each end of a result, where a harness has its say
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_HINTS = ("exit", "return", "with code", "stdout", "rc=", 'rc"', "rc'")
_CODE = r"(?:exit[ _-]?(?:code|status)|return[ _]?code)"
_NUMBER = r"(-?\d{1,10})\b"
# JSON or Python's repr, perhaps after a label such as "Observation:" or "<tool_response>".
_RECORD = re.compile(
    r"\s*(?:(?:<[\w-]{1,30}>|[\w `\[\]]{1,60}:)\s*)?(?:```\w*\s*)?(?:(?:\[\s*)?\{|\w+\()"
)
_FIELD = re.compile(rf"""[{{,(]\s*(?:["'](?:{_CODE}|rc|exit)["']:\s*["']?|{_CODE}=){_NUMBER}""")
_FIELD_BESIDE_STDOUT = re.compile(r"""[{,]\s*["'](?:code|status)["']:\s*(\d{1,3})\b""")
_TAG = re.compile(rf"<{_CODE}>\s*{_NUMBER}\s*<")
_STATEMENT = re.compile(
    r"(?:^[^\w\n]{0,3}|[\[(])(?:(?:the )?(?:process|command|script) (?:'.{1,200}' )?)?"
    r"(?:(?:exited|finished|failed|completed|ended|returned) (?:with )?(?:non-zero )?"
    rf"(?:{_CODE}|code|status)|{_CODE}|(?<=[\[(])exit|rc(?==))[*:= ]{{1,4}}{_NUMBER}",
    re.MULTILINE,
)
_WHOLE_LINE = re.compile(rf"\n{_CODE}: ?{_NUMBER}\r?\n")
_STILL_RUNNING = re.compile(r"command (?:finished|completed) with exit code -1$")  # OpenHands


class StatedCode(NamedTuple):
    code: int
    among_output: bool  # on a plain line below the first, which a program could have printed


def plain(text: str) -> str:
    return (_COLOUR.sub("", text) if "\x1b" in text else text).lower()


def exit_code(result: str) -> int | None:
    return stated.code if (stated := stated_code(result)) else None


def stated_code(result: str) -> StatedCode | None:
    text = plain(result)
    if not any(map(text.__contains__, _HINTS)):
        return None
    found = _STATEMENT.match(text) or _in_record(text) or _TAG.search(text)
    among_output = found is None
    found = found or _among_output(text)
    if not found or _STILL_RUNNING.search(found[0]):
        return None
    return StatedCode(int(found[1]), among_output)


def _in_record(text: str) -> re.Match[str] | None:
    if not _RECORD.match(text):
        return None
    has_stdout = '"stdout"' in text or "'stdout'" in text
    return _FIELD.search(text) or (_FIELD_BESIDE_STDOUT.search(text) if has_stdout else None)


def _among_output(text: str) -> re.Match[str] | None:
    if closing := list(_STATEMENT.finditer(text, max(0, len(text) - _EDGE))):
        return closing[-1]
    last_line = text[-_EDGE:].rstrip().rpartition("\n")[2]
    stated = _STATEMENT.search(text, 0, _EDGE) or _WHOLE_LINE.search(text)
    return stated or (_in_record(last_line) if last_line.startswith("{") else None)
