"""Lifting edits and fences out of a document, as they were meant.

CommonMark reads an edit's divider as a heading's underline, ends a written file at the first
fence inside it, and lets one stray closer turn the rest of a document inside out.
"""

import re

from msgspec import Struct

from rl_reward_pipeline.sources.instructions.edits import OPENER, Edit, dedented, read_edit
from rl_reward_pipeline.sources.instructions.heredocs import heredoc_end

SHELLS = frozenset({"bash", "sh", "shell", "zsh"})
_MARKDOWN = frozenset({"markdown", "md"})

_FENCE = re.compile(
    r"([ \t]*+(?:[-*] +|\d{1,3}[.)] +)?)(`{3,}+|~{3,}+|(?:\\`){3,}+)( *+([\w+#-]*+)[^`]*+)$"
)
_STRUCTURE = re.compile(r"#{2,6} |---|\*\*")
_COMMENT_MARK = re.compile(r"^\s*(?:#|//|--) ")
_WRAPPER_NOTE = re.compile(r"(?:#(?!!)|//|--|\W*(?:file|path)\b).*|\S*[./]\w+\S*|", re.IGNORECASE)
_WRAPPER_NOTE_LINES = 5


class Fence(Struct, frozen=True):
    line: int
    language: str
    body: str


class _FenceLine(Struct, frozen=True):
    indent: int
    marks: str
    info: str
    language: str


def lift_blocks(text: str) -> tuple[list[str], dict[int, Edit | Fence]]:
    """The lines of prose, with a blank one for each block, and the blocks by that line's index."""
    return _Lifter(text.split("\n")).lift()


def _fence_line(line: str) -> _FenceLine | None:
    match = _FENCE.match(line) if "`" in line or "~" in line else None
    return match and _FenceLine(len(match[1]), match[2], match[3].strip(), match[4].lower())


class _Lifter:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._prose: list[str] = []
        self._blocks: dict[int, Edit | Fence] = {}
        self._wrapper: _FenceLine | None = None  # the open fence around edits
        self._after_edit = -1
        self._balanced = True  # False once counting nested fences has run off the end

    def lift(self) -> tuple[list[str], dict[int, Edit | Fence]]:
        index = 0
        while index < len(self._lines):
            line = self._lines[index]
            if "SEARCH" in line and (after := self._lift_edit(index)):
                index = self._after_edit = after
            elif fence := _fence_line(line):
                index = self._lift_fence(index, fence)
            else:
                # In a wrapper, "# File: x" is a comment and no heading.
                self._prose.append(_COMMENT_MARK.sub("", line) if self._wrapper else line)
                index += 1
        return self._prose, self._blocks

    def _keep(self, block: Edit | Fence) -> None:
        self._blocks[len(self._prose)] = block
        self._prose.append("")

    def _lift_edit(self, index: int) -> int | None:
        opener = OPENER.match(self._lines[index])
        margin = self._wrapper.indent if self._wrapper else 0
        if opener is None or len(opener[1]) > margin + 3:
            return None
        found = read_edit(self._lines, index, len(opener[1]))
        if found is None:
            return None
        self._keep(found[0])
        return found[1]

    def _lift_fence(self, index: int, fence: _FenceLine) -> int:
        wrapper, self._wrapper = self._wrapper, None
        if not fence.info and (wrapper or index == self._after_edit or self._is_stray(index)):
            self._prose.append("")
            return index + 1
        if self._wraps_edits(index, fence):
            self._wrapper = fence
            self._prose.append("")
            return index + 1
        end, after = self._fence_end(index, fence)
        body = dedented(self._lines[index + 1 : end], fence.indent)
        self._keep(Fence(index + 1, fence.language, body.rstrip("\n")))
        return after

    def _line(self, index: int) -> str:
        return self._lines[index].strip() if index < len(self._lines) else ""

    def _is_stray(self, index: int) -> bool:
        """A bare fence that looks like a closer, with no bare fence next that could close it."""
        if self._line(index + 1):
            return False
        if _STRUCTURE.match(self._line(index + 2)):
            return True
        later = (_fence_line(self._lines[i]) for i in range(index + 1, len(self._lines)))
        following = next(filter(None, later), None)
        return following is None or bool(following.info)

    def _wraps_edits(self, index: int, fence: _FenceLine) -> bool:
        """Markers further down than a note or a file's name are part of a file's body."""
        for line in self._lines[index + 1 : index + 2 + _WRAPPER_NOTE_LINES]:
            if opener := OPENER.match(line):
                return len(opener[1]) <= fence.indent + 3
            if fence.language in _MARKDOWN or not _WRAPPER_NOTE.fullmatch(line.strip()[:200]):
                break
        return False

    def _fence_end(self, start: int, fence: _FenceLine) -> tuple[int, int]:
        """Where the body ends, and where the document goes on."""
        is_document = fence.language in _MARKDOWN
        depth, first_inner, in_string = 0, None, False
        index = start + 1
        while index < len(self._lines):
            line = self._lines[index]
            inner = _fence_line(line) if fence.marks in line else None
            if inner is None or inner.indent > fence.indent + 3:
                if "<<" in line and fence.language in SHELLS:
                    index = heredoc_end(self._lines, index) or index
            elif inner.language or (
                not depth and (is_document or in_string) and self._opens_bare(index, in_string)
            ):
                if not (self._balanced or is_document):
                    return index, index
                depth, first_inner = depth + 1, first_inner or index
            elif depth:
                depth -= 1
            elif not inner.info:
                return index, index + 1
            if '"""' in line and line.count('"""') % 2:
                in_string = not in_string
            index += 1
        if first_inner is None or is_document:
            return index, index
        # Nothing was nested after all: the author forgot a closer.
        self._balanced = False
        return first_inner, first_inner

    def _opens_bare(self, index: int, in_string: bool) -> bool:
        """An opener follows a blank line or a lead-in and has code under it; a closer does not."""
        above, below = self._line(index - 1), self._line(index + 1)
        introduced = not above or above.endswith((":", "**")) or above.startswith("#")
        is_code = bool(below) and "```" not in below and (in_string or not _STRUCTURE.match(below))
        return introduced and is_code
