"""Whether a call failed: by the log's flag, else by an exit code, else by its answer's words."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

import msgspec

from rl_reward_pipeline.core.facts.exit_codes import StatedCode, plain, stated_code
from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.programs import PRINTERS, SEARCHERS, SHELLS
from rl_reward_pipeline.core.patterns import Hinted

_EDGE = 400  # characters; further from either end, an error is usually quoted
_LONGEST_REMEMBERED = 4000
_TRACEBACK = "traceback (most recent call last)"
_BADLY_FORMED = re.compile(
    r"please (?:always )?(?:provide|include|use) (?:exactly|only) one (?:action|command|tool call)"
    r"|your (?:output|response|reply) was not formatted correctly"
    r"|no tool calls? (?:were |was )?found"
)
_OPENING = re.compile(
    r"(?![\w ]{1,30}: ?(?:0|none|null|false)\b)"
    r"[\s\[(<*]{0,8}(?:(?:observation|output|result|stderr)[:>]\s*)?(?:"
    r"(?:\w{1,12}[ _])?(?<!no )(?<!0 )(?:error|exception|fatal|failure)"
    r"(?:\s*[:\]>(!-]|\s*\Z| \d{3}| (?:executing|calling|running|while|in|at|near|occurred)\b)"
    r"|[\w.]{1,60}(?:error|exception)(?:[:(]|\s*\Z)|tool_use_error>|an error occurred|npm err"
    r"|(?:\w{2,12} )?(?:failed|timed out)(?:[:.!]| to | with | after |\s*\Z)"
    r"|(?:[\w'\"./#-]{1,60} ){0,4}(?:not found|does not exist)[.!]?\s*\Z|usage: [a-z./]"
    r"|(?:permission|access) denied|no such (?:file|table|column)|unknown (?:tool|action|command)"
    r"|invalid \w|(?:cannot|could not|unable to) \w|your proposed edit has introduced"
    r"|no replacement was performed|panic: "
    r"|http(?:/[\d.]+)? [45]\d\d\b|错误|エラー|오류|ошибка|.{0,12}失败)"
)
_COMPLAINT = re.compile(
    rf"^(?:{re.escape(_TRACEBACK)}|\w{{1,40}}error: |(?!(?:note|hint|info|tip|debug|warning):)"
    r"(?P<program>.{1,200}: -c|[a-z./-][\w./-]{0,40}): (?!warning).{0,200}?(?:"
    r"not found|no such file|permission denied|syntax error|error:|cannot |can't|invalid "
    r"|unrecognized|unknown (?:option|predicate|primary)|requires an|unexpected|illegal|must "
    r"|missing (?:\w+ )?(?:argument|operand)|output error|too many|may not|unable to|failed to"
    r"|could(?: not|n't)|not permitted|(?:is|not) a directory|(?<=curl: )\(\d+\)))",
    re.MULTILINE,
)
_LAST_WORDS = re.compile(
    r"make\S{0,5}: \*\*\* |command (?:terminated by signal|timed out)|killed$"
    r"|segmentation fault(?: \(core dumped\))?$"
)
_EXCEPTION = re.compile(r"[\w.]{1,80}(?:error|exception)\b")
_ERROR_FIELD = re.compile(
    r"""[{,]\s*["'](?:(error(?:_message|s)?)["']:\s*(?:true|["'][^"']|[{\[]\s*["'{])"""
    r"""|(success|ok)["']:\s*false|(is_?error)["']:\s*true"""
    r"""|(status)["']:\s*["'](?:error|failed|failure)["']|(status_code)["']:\s*[45]\d\d\b)"""
)
_RECORDED_FAILURE = re.compile(r"""["']status["']:\s*["']fail""")
_ACCESS = re.compile(
    r"no such|not found|not exist|denied|not allowed|timed out|refused|directory|tool"
)
_ERROR_WORD = re.compile(r"err(?:or)?|exception|fatal|fail|traceback|denied|invalid|timed out")
_SEARCHES = Hinted(
    r"grep|search|(?:rg|ag)\b(?<!\w..)|ack\b(?<!\w...)", hints="grep|search|rg|ag|ack"
)
_SOUGHT = re.compile(rf"{_ERROR_WORD.pattern}|no such|not found|refused|cannot|unable|killed")


def reports_failure(result: str, flag: bool | None, operation: Callable[[], Operation]) -> bool:
    """A false flag often means only that the tool returned, so an exit code outranks it.

    `operation` is asked for only if the result reads like a failure, since most do not.
    """
    if flag:
        return True
    sign = (_short_sign if len(result) <= _LONGEST_REMEMBERED else _sign)(result)
    if isinstance(sign, StatedCode):
        return sign.code != 0 and not (sign.among_output and _shows_a_file(result, operation()))
    return sign and flag is None and not _is_quoted(result, operation())


def announces_error(text: str) -> bool:
    """Reads how the text starts and ends, so that a file or a row that mentions one is none."""
    head = plain(text[:_EDGE])
    if head.startswith("{"):
        return _has_error_field(text.lower())
    if _opens_with_error(head) or was_not_run(head):
        return True
    last = plain(text[-_EDGE:]).rstrip().rpartition("\n")[2]
    return bool(_LAST_WORDS.match(last) or (_EXCEPTION.match(last) and _TRACEBACK in text.lower()))


def was_not_run(result: str) -> bool:
    """Whether the harness turned the message away for its form, and so ran none of it."""
    return _BADLY_FORMED.match(result[:100].lower()) is not None


def error_line(result: str) -> str | None:
    """The line of a failed step's result that best says what went wrong."""
    return (_short_error_line if len(result) <= _EDGE else _error_line)(result)


def _error_line(result: str) -> str | None:
    texts = [value for value in (_fields(result) or {}).values() if isinstance(value, str)]
    result = "\n".join(texts) or result
    if len(result) > 10 * _EDGE:
        result = f"{result[: 5 * _EDGE]}\n{result[-5 * _EDGE :]}"
    lines = [line.strip() for line in result.splitlines() if line.strip()]
    if any(line.startswith("Traceback") for line in lines):
        lines.reverse()
    mentions = (line for line in lines if _ERROR_WORD.search(line.lower()))
    return next(chain(filter(announces_error, lines), mentions, lines), None)


_short_error_line = lru_cache(maxsize=4096)(_error_line)


def _sign(result: str) -> StatedCode | bool:
    """The exit code, or else whether it reads like an error."""
    return stated_code(result) or announces_error(result)


_short_sign = lru_cache(maxsize=4096)(_sign)  # attempts at one task get many of the same results


@lru_cache(maxsize=4096)
def _opens_with_error(head: str) -> bool:
    return bool(_OPENING.match(head) or (":" in head and _COMPLAINT.search(head)))


def _has_error_field(text: str) -> bool:
    """Only the record's own fields count, or those of the one record that it wraps."""
    edges = text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]} {text[-_EDGE:]}"
    if not any(map(edges.__contains__, ("error", "false", "fail", "status_code"))):
        return False
    names = {name for found in _ERROR_FIELD.findall(edges) for name in found if name}
    if not names or (fields := _fields(text)) is None:
        return bool(names)
    wrapped = [value for value in fields.values() if isinstance(value, dict) and len(fields) <= 2]
    return any(names & record.keys() for record in (fields, *wrapped))


def _fields(text: str) -> dict[str, object] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, object])
    except (ValueError, RecursionError):
        return None


def _speakers(result: str) -> set[str]:
    """The programs that open a line of complaint with their own name."""
    names = (found["program"] or "" for found in _COMPLAINT.finditer(plain(result[:_EDGE])))
    return {re.split("[/ ]", name)[-1] for name in names}


def _shows_a_file(result: str, operation: Operation) -> bool:
    """Whether the code is a line that a lone `cat` or `grep` showed, with no complaint."""
    programs = operation.effect.programs
    if len(programs) != 1 or programs[0] not in (*SEARCHERS, "cat", "head", "tail"):
        return False
    sought = re.search("exit|return", operation.text.lower())
    if programs[0] in SEARCHERS and not sought:  # it exits with 1 in silence, so believe the code
        return False
    complaint = rf"\b(?:{programs[0]}|\w{{0,2}}sh): |error|timed out|killed"
    return not operation.effect.may_change and not re.search(complaint, plain(result[-_EDGE:]))


def _is_quoted(result: str, operation: Operation) -> bool:
    """Whether the words of an error are text that the call was asked to find or show."""
    effect, asked = operation.effect, operation.text.lower()
    programs, searches = set(effect.programs) - {"cd"}, _SEARCHES.search(asked)
    may_show = searches or programs <= PRINTERS or "logs" in asked or "--help" in asked
    if effect.may_change or not may_show:
        return False
    head, speakers = plain(result[:_EDGE]), _speakers(result)
    if was_not_run(head) or speakers & (programs | {"cd", "-c"}):
        return False
    if head.startswith("usage: "):
        return "--help" in operation.text
    first, _, rest = head.strip().partition("\n")
    refused = not rest and _ACCESS.search(first) is not None
    sought = _SOUGHT.findall(" ".join(operation.values).lower()) if searches else []
    is_found = any(word in head for word in sought)
    if speakers & SHELLS:
        return is_found and bool(programs) and not any(f" {name}: " in head for name in programs)
    if is_found:
        return bool(programs) or not refused
    if programs:
        return not refused and (programs <= PRINTERS or "logs" in operation.text.split())
    if head.startswith("{"):
        return _RECORDED_FAILURE.search(head) is not None  # such as a payment that was looked up
    if speakers and not _OPENING.match(head):
        return "" not in speakers  # no program ran, so `name: text` is a field
    shows = effect.reads or re.search("grep|logs?$", operation.tool.lower())
    return bool(shows and rest) and not _ACCESS.search(first)
