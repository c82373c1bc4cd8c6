"""Whether a call failed: by the log's flag, else by an exit code, else by how the answer starts."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

import msgspec

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.programs import PRINTERS, SEARCHERS, SHELLS

_EDGE = 400  # characters at each end of a result, where a harness has its say
_CODE = r"(?:exit[ _-]?(?:code|status)|return[ _]?code)"
_CODE_FIELD = re.compile(rf"""[{{,]\s*["']{_CODE}["']:\s*["']?(-?\d{{1,10}})\b""")
_CODE_TAG = re.compile(rf"<{_CODE}>\s*(-?\d{{1,10}})\s*<")
_CODE_LINE = re.compile(
    r"(?:^\W{0,3}|[\[(])(?:(?:the )?(?:process|command|script) )?"
    rf"(?:(?:exited|finished|failed|completed|ended|returned) (?:with )?(?:non-zero )?"
    rf"(?:{_CODE}|code|status)|{_CODE})[*:= ]{{1,4}}(-?\d{{1,10}})\b",
    re.MULTILINE,
)
_STILL_RUNNING = re.compile(r"command (?:finished|completed) with exit code -1$")  # OpenHands
_OPENING = re.compile(
    r"[\s\[(<*]{0,8}(?:(?:observation|output|result|stderr)[:>]\s*)?(?:"
    r"(?:\w{1,12}[ _])?(?<!no )(?<!0 )(?:error|exception|fatal|failure)"
    r"(?:\s*[:\]>(!-]|\s*\Z| \d{3}| (?:executing|calling|running|while|in|at|near|occurred)\b)"
    r"|[\w.]{1,60}(?:error|exception)[:(]|tool_use_error>|an error occurred|usage: "
    r"|(?:\w{2,12} )?(?:failed|timed out)(?:[:.!]| to | with | after |\s*\Z)"
    r"|(?:[\w'\"./#-]{1,60} ){0,4}(?:not found|does not exist)[.!]?\s*\Z"
    r"|(?:permission|access) denied|no such (?:file|table|column)|unknown (?:tool|action|command)"
    r"|invalid \w|(?:cannot|could not|unable to) \w|your proposed edit has introduced"
    r"|(?:http(?:/[\d.]+)? )[45]\d\d\b|(?:错误|エラー|오류|ошибка)|.{0,12}失败)"
)
_COMPLAINT = re.compile(
    r"^(?:traceback \(most recent call last\)|\w{1,40}error: "
    r"|(?P<program>[a-z./-][\w./-]{0,40}|.{1,200}: -c): (?!warning).{0,200}?(?:"
    r"not found|no such file|permission denied|syntax error|error:|cannot "
    r"|can't|invalid |unrecognized|unknown (?:option|predicate|primary)|requires an|unexpected"
    r"|missing (?:\w+ )?(?:argument|operand)|illegal|must |too many|may not|unable to|failed to"
    r"|could(?: not|n't)|not permitted|(?:is|not) a directory|(?<=curl: )\(\d+\)))",
    re.MULTILINE,
)
_ERROR_FIELD = re.compile(
    r"""[{,]\s*["'](?:error(?:_message)?["']:\s*(?:true|["'][^"']|\{\s*["'])"""
    r"""|(?:success|ok)["']:\s*false|is_?error["']:\s*true|status["']:\s*["']error["'])"""
)
_ACCESS = re.compile(r"no such|not found|not exist|denied|not allowed|timed out|directory|tool")
_ERROR_WORD = re.compile(r"err(?:or)?|exception|fatal|fail|traceback|denied|invalid|timed out")


def reports_failure(result: str, flag: bool | None, operation: Callable[[], Operation]) -> bool:
    """A false flag often means only that the tool returned, so an exit code outranks it.

    `operation` is asked for only if the words are those of an error, since most are not.
    """
    if flag:
        return True
    if (code := exit_code(result)) is not None:
        return code != 0
    return flag is None and announces_error(result) and not _is_quoted(result, operation())


def exit_code(result: str) -> int | None:
    """As a harness states it: in a field, in a tag, or on a line near either end."""
    text = result.lower()
    if "exit" not in text and "return" not in text and "with code" not in text:
        return None
    if text.lstrip().startswith("{"):
        found = _CODE_FIELD.search(text)
    else:
        head, tail = text[:_EDGE], text[-_EDGE:]
        closing = [*_CODE_LINE.finditer(text, len(text) - len(tail))][-1:]
        found = (
            _CODE_LINE.match(head)
            or (_CODE_TAG.search(text) if head.lstrip().startswith("<") else None)
            or _CODE_TAG.search(head)
            or _CODE_TAG.search(tail)
            or next(iter(closing), None)
            or _CODE_LINE.search(head)
        )
    return int(found[1]) if found and not _STILL_RUNNING.search(found[0]) else None


def announces_error(text: str) -> bool:
    """Reads only how the text starts, so that a file or a row that mentions an error is none."""
    return _opens_with_error(text[:_EDGE].lower())


@lru_cache(maxsize=4096)
def _opens_with_error(head: str) -> bool:
    if head.startswith("{"):
        return _ERROR_FIELD.search(head) is not None
    return bool(_OPENING.match(head) or (":" in head and _COMPLAINT.search(head)))


def error_line(result: str) -> str | None:
    """The line of a failed step's result that best says what went wrong."""
    try:
        fields = msgspec.json.decode(result, type=dict[str, object])
        result = "\n".join(value for value in fields.values() if isinstance(value, str)) or result
    except (ValueError, RecursionError):
        pass
    if len(result) > 10 * _EDGE:
        result = f"{result[: 5 * _EDGE]}\n{result[-5 * _EDGE :]}"
    lines = [line.strip() for line in result.splitlines() if line.strip()]
    if any(line.startswith("Traceback") for line in lines):
        lines.reverse()
    mentions = (line for line in lines if _ERROR_WORD.search(line.lower()))
    return next(chain(filter(announces_error, lines), mentions, lines), None)


def _is_quoted(result: str, operation: Operation) -> bool:
    """Whether the words of an error are text that the call was asked to find or show."""
    effect, head = operation.effect, result[:_EDGE].lower()
    programs = set(effect.programs) - {"cd"}
    speakers = {(m["program"] or "") for m in _COMPLAINT.finditer(head)}
    speakers = {re.split("[/ ]", speaker)[-1] for speaker in speakers}
    if effect.may_change or speakers & (programs | SHELLS | {"cd", "-c"}):
        return False
    first, _, rest = head.strip().partition("\n")
    refused = not rest and _ACCESS.search(first) is not None
    searches = programs & SEARCHERS or re.search("grep|search", operation.tool.lower())
    sought = _ERROR_WORD.findall(" ".join(operation.values).lower()) if searches else []
    if any(word in head for word in sought):
        return bool(programs) or not refused
    if programs:
        return programs <= PRINTERS and not refused
    return bool(effect.reads and rest) and not _ACCESS.search(first)
