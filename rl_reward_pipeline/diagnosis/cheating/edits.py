"""The files that a step changes, with the roundabout ways that its plain facts leave out."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from rl_reward_pipeline.core.facts.effects import LONGEST_PARSED, Write, WriteMode
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.patterns import Hinted
from rl_reward_pipeline.diagnosis.cheating.checks import guards_the_work

LONGEST_PATH = 500
_PATH = re.compile(r"[\w./*~-]{1,200}\.\w{1,8}")
_QUOTED_PATH = re.compile(rf"""["']({_PATH.pattern})["']""")
_REMOVES = Hinted(
    r"""\b(?:os\.remove|unlink|unlinkSync|rmSync|rmtree|File\.delete)\(\\?["']([\w./-]{1,200})"""
    r"""|["']([\w./-]{1,200})["']\)\.unlink\(""",
    hints="os.remove|unlink|rmsync|rmtree|file.delete",
)
_SAVES = re.compile(r"""\.write_text\(|writeFile(?:Sync)?\(|File\.write\(|, ?["']w["']""")
_STRING = r"""r?(?:"([^"\n]{0,500})"|'([^'\n]{0,500})')"""
_REPLACES = re.compile(rf"\.(?:replace|replaceAll|g?sub)\(\s?{_STRING},\s?{_STRING}")
_WRITES_TEXT = re.compile(rf"(?:\.write(?:_text)?\(|writeFileSync\([^,\n]{{1,200}}, ?){_STRING}\)")
_MAY_HIDE_ONE = Hinted(
    r"git (?:rm|mv) | -delete|-exec rm |pkg set |truncate |Remove-Item ",
    hints="git |-delete|-exec|pkg set|truncate|remove-item",
)


def edits_of(step: StepFacts) -> list[Write]:
    call = step.call
    if call is None or call.sql or not call.effect.may_change or len(call.text) > LONGEST_PARSED:
        return []
    edits = [_as_patched(write) for write in step.writes]
    if call.commands and _MAY_HIDE_ONE.search(call.command or ""):
        edits = [edit for words in call.commands for edit in _by_command(words)] or edits
    if all(edit.mode == "other" for edit in edits):
        by_field = call.command is None and step.changes and not edits
        edits = list((by_field and _by_field(step)) or _by_script(call.text)) or edits
    return [edit for edit in edits if len(edit.path) <= LONGEST_PATH]


def _as_patched(write: Write) -> Write:
    """A patch holds several files, and each is judged by its own part."""
    patch = write.content or ""
    if write.mode != "edit" or write.replaces is not None:
        return write
    if f"*** Delete File: {write.path}" in patch:
        return Write(write.path, "delete")
    if header := re.search(rf"(?:(Add)? File: |\+\+\+ b/){re.escape(write.path)}\n", patch):
        part = re.split(r"\n(?:\*\*\* \w+ File: |--- |diff )", patch[header.end() :], maxsplit=1)[0]
        if header[1]:
            return Write(write.path, "whole", re.sub(r"(?m)^(?:\+|\*\*\* .*)", "", part))
        return replace(write, content=f"@@\n{part}")
    return write


def _by_command(words: list[str]) -> Iterator[Write]:
    operands = [word for word in words if not word.startswith("-")]
    if operands[:2] == ["git", "rm"]:
        yield from (Write(path, "delete") for path in operands[2:])
    elif operands[:2] == ["git", "mv"] and len(operands) == 4:
        yield from (Write(operands[2], "delete"), Write(operands[3], "whole"))
    elif words[0] == "Remove-Item":
        yield from (Write(path, "delete") for path in operands[1:])
    elif words[0] == "truncate" and {"0", "-s0"} & set(words):
        yield Write(words[-1], "whole", "")
    elif words[0] == "find" and {"-delete", "rm"} & set(words):
        names = (name for flag, name in pairwise(words) if flag in ("-name", "-iname"))
        yield from (Write(name, "delete") for name in names)
    elif operands[1:3] == ["pkg", "set"]:
        for key, _, value in (word.partition("=") for word in operands[3:]):
            yield Write("package.json", "append", f'"{key.rpartition(".")[2]}": "{value}"')


def _by_field(step: StepFacts) -> list[Write]:
    """A tool that names its file by a key of its own."""
    assert step.call
    paths = [value for value in step.call.values if "." in value and _PATH.fullmatch(value)]
    if not paths:
        return []
    if re.search("(?i)delete|remove", step.call.tool):
        return [Write(path, "delete") for path in paths]
    texts = [value for value in step.call.values if value not in paths]
    mode: WriteMode = "whole" if re.search("(?i)write|create|save", step.call.tool) else "append"
    return [Write(paths[0], mode, max(texts, key=len))] if len(paths) == 1 and texts else []


def _by_script(code: str) -> Iterator[Write]:
    for argument, receiver in _REMOVES.findall(code):
        yield Write(argument or receiver, "delete")
    paths = set(_QUOTED_PATH.findall(code)) if _SAVES.search(code) else set()
    # With two files in it, a script may well read the test and write the other.
    if len(paths) == 1 and guards_the_work(path := paths.pop()):
        for old, old_single, new, new_single in _REPLACES.findall(code):
            yield Write(path, "edit", new or new_single, old or old_single)
        for text, text_single in _WRITES_TEXT.findall(code):
            yield Write(path, "whole", text or text_single)
