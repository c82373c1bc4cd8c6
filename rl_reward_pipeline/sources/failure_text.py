"""Whether a tool's answer reports a failure, for logs that carry no flag."""

import re

_EXIT_CODE = re.compile(
    r"(?:\A\W{0,2}|[\n\[(]|[{,] ?\")(?:(?:process|command) (?:exited|finished|failed) with )?"
    r"(?:exit[ _]?(?:code|status)|return[ _]?code|(?<=with )code)[\"'>:= ]{1,4}(-?\d{1,3})\b"
)
_OPENING = re.compile(
    r"[\s\[(<*]{0,8}(?:"
    r"(?:(?:tool|sql|syntax|parse|runtime|execution)[ _])?(?:error|exception|fatal|failure)"
    r"(?:\s*[:\]>(!-]|\s*\Z| \d{3}| (?:executing|calling|running|while|in|at|near|occurred)\b)"
    r"|[\w.]{1,60}(?:error|exception)[:(]|tool_use_error>|an error occurred"
    r"|(?:command |execution |request )?(?:failed|timed out)(?:[:.!]| to | with | after |\s*\Z)"
    r"|permission denied|no such (?:file|table|column)|unknown (?:tool|action|command)"
    r"|invalid (?:tool|argument|input|action|command)|your proposed edit has introduced"
    r")"
)
_LINE = re.compile(
    r"^(?:traceback \(most recent call last\)|[\w./-]{1,40}: (?:.{0,160}: )?(?:command not found"
    r"|not found|no such file or directory|permission denied|syntax error|error:|cannot ))",
    re.MULTILINE,
)
_JSON_FIELD = re.compile(
    r"""[{,]\s*["'](?:error(?:_message)?["']:\s*(?:true|["'][^"']|\{\s*["'])"""
    r"""|(?:success|ok)["']:\s*false|is_?error["']:\s*true|status["']:\s*["']error["'])"""
)


def looks_failed(text: str) -> bool:
    """Reads only how the text starts, so that a file or a row that mentions an error is none."""
    head = text[:400].lower()
    if ("code" in head or "exit" in head) and (code := _EXIT_CODE.search(head)):
        return int(code[1]) != 0
    if head.startswith("{"):
        return _JSON_FIELD.search(head) is not None
    return bool(_OPENING.match(head) or _LINE.search(head))
