"""The lines that name the file that a block belongs to."""

import re
from typing import Literal

from msgspec import Struct

from rl_reward_pipeline.sources.instructions import wording
from rl_reward_pipeline.sources.instructions.blocks import Fence
from rl_reward_pipeline.sources.instructions.paths import paths_in

Role = Literal["create", "change", "name"]


class FileLabel(Struct, frozen=True):
    path: str
    role: Role  # "name" says which file, and not what to do with it
    firm: bool  # False for a mention in passing, which gives way to a firm label nearby


_MAY_HOLD_PATH = re.compile(r"[./]\w")
_KEY = re.compile(
    r"(?!.*\b(?:log|reference|related|input|backup|parent|instruction|see|depends)\b)"
    r"(?:\w+ ){0,2}(?:files?|file ?name|file ?path|path|location|target|script|module"
    r"|deliverable)(?: #?\d+\w?)?(?: to \w+)?(?: ?\([^)]*\))? ?[:.\u2013\u2014-] ?$|file $",
    re.IGNORECASE,
)
_OPENING = r"(?:(?:then|now|first|next|finally|also|please|action|task),?:? |(?:on|if) [^,]+, )?"
_CREATES = re.compile(
    rf"{_OPENING}(?:(?:re)?create|write|save|overwrite|rewrite|generate|new(?=:| file)"
    r"|(?:add|make) (?:a )?new (?:file|module|script)|(?:put|place) (?:this|the following)"
    r"|replace (?:the )?(?:entire|whole|full|contents?))\b",
    re.IGNORECASE,
)
_CHANGES = re.compile(rf"{_OPENING}(?:{wording.CHANGE_VERBS}|in|inside|within)\b", re.IGNORECASE)
_INTRODUCES = re.compile(r"(?:add|implement|build)(?: the)?(?: file)?:? $", re.IGNORECASE)
_DIRECT = re.compile(r"(?: (?:a|the|new|this|to|in|file|or \w+)|/\w+)*:? ?", re.IGNORECASE)
_LEADS_TO_PATH = re.compile(r"(?:\b(?:at|as|to|in|into|of|inside)|[:(\u2014-]) ?$", re.IGNORECASE)
_ABOUT_ANOTHER_FILE = re.compile(
    r"\b(?:that|which|from|using|like|based on|similar|backup|copy|symlink|reads?|imports? of)\b",
    re.IGNORECASE,
)
_PART_OF_FILE = re.compile(
    r"\b(?:function|method|endpoint|route|class|section|entry|helper)s?\b.* (?:in|to) $", re.I
)
_NEW_NOTE = re.compile(r"\b(?:new(?! (?:method|function|class|endpoint|route))|create)\b", re.I)
_CHANGE_NOTE = re.compile(rf"\b(?:{wording.CHANGE_VERBS}|existing|lines? ~?\d+)\b", re.IGNORECASE)
_REMARK = re.compile(r"[ :.)]*$| ?[(\u2013\u2014]| -+ ")
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-Z])")
_COMMENT = re.compile(r"(?:#!.*\n)?[ \t]*(?:#(?!!)|//|--|;|/\*|<!--)(.*)")
_PRODUCES = re.compile(r"\b(?:create|write|save|produce|generate|output|deliverable)\b", re.I)


def label_in(line: str, *, heading: bool = False) -> FileLabel | None:
    """The label in a line of prose or a heading. Of several sentences, the last firm one wins."""
    if not (_MAY_HOLD_PATH.search(line) or "file" in line):  # as in "Makefile"
        return None
    best, listed = None, wording.is_list_item(line)
    for sentence in _SENTENCE_END.split(wording.plain(line)):
        label = _keyed_label(sentence) or _sentence_label(sentence, heading, listed)
        if label and (best is None or label.firm):
            best = label
    return best


def label_in_comment(fence: Fence) -> FileLabel | None:
    """The label in a fence's first line, or in the line under its shebang."""
    comment = _COMMENT.match(fence.body)
    return label_in(comment[1].removesuffix("-->").removesuffix("*/").strip()) if comment else None


def produced_file(lines: list[str]) -> str | None:
    """The one file that a step in prose says to produce."""
    asking = (wording.plain(line) for line in lines if _PRODUCES.search(line))
    paths = {path for line in asking for path, _, _ in paths_in(line)}
    full = {path for path in paths if "/" in path} or paths
    return full.pop() if len(full) == 1 else None


def _keyed_label(sentence: str) -> FileLabel | None:
    """A label such as "File: x", which leaves no doubt that a path is a file's."""
    path, start, end = next(paths_in(sentence, expected=True), ("", 0, 0))
    before, after = sentence[:start], sentence[end:]
    if _KEY.match(before) and (before[:4].lower() == "file" or _is_plainly_file(path)):
        return FileLabel(path, _noted_role(before + after), firm=True)
    if before.lower() in ("create ", "create: ") and "/" in path and not after.strip(":"):
        return FileLabel(path, "create", firm=True)
    return None


def _sentence_label(sentence: str, heading: bool, listed: bool) -> FileLabel | None:
    found = list(paths_in(sentence))
    if not found:
        return None
    path, start, end = found[0]
    before, after = sentence[:start], sentence[end:]
    # "Create weigh.py at /srv/lib/weigh.py" names one file twice.
    path = next((other for other, _, _ in found if other.endswith(f"/{path}")), path)
    remark = _REMARK.match(after) is not None
    if remark and (not before or _INTRODUCES.match(before)):
        return FileLabel(path, _noted_role(after), firm=not listed)
    if verb := _CREATES.match(before) or _CHANGES.match(before):
        return _verb_label(path, verb, before[verb.end() :], after)
    captioned = before.endswith("(") and after.strip(":") == ")" and len(before) < 50
    incidental = wording.ASKS_TO_RUN.match(before) or _ABOUT_ANOTHER_FILE.search(before)
    if (heading or captioned) and not incidental:
        named = remark and _LEADS_TO_PATH.search(before) is not None
        return FileLabel(path, _noted_role(after) if named else "change", named and "/" in path)
    return None


def _verb_label(path: str, verb: re.Match[str], between: str, after: str) -> FileLabel | None:
    direct = _DIRECT.fullmatch(between) is not None
    placed = verb.re is _CREATES and between.endswith((" at ", " as "))
    if not (direct or placed) and _ABOUT_ANOTHER_FILE.search(between):
        return None
    ends_there = _REMARK.match(after) is not None
    if verb.re is _CREATES and not _PART_OF_FILE.search(between):
        introduces = between.endswith(": ") or after.endswith(":")
        return FileLabel(path, "create", firm=direct or introduces)
    if direct:
        return FileLabel(path, "change", firm=ends_there or "/" in path)
    if _LEADS_TO_PATH.search(between) and (ends_there or after.startswith(",")):
        return FileLabel(path, "change", firm=False)
    return None


def _is_plainly_file(path: str) -> bool:
    return any(paths_in(f"`{path}`"))


def _noted_role(note: str) -> Role:
    if _NEW_NOTE.search(note):
        return "create"
    return "change" if _CHANGE_NOTE.search(note) else "name"
