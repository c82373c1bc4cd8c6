"""The author's view: the actions that an instruction was meant to ask for, in its own order."""

from msgspec import Struct, field
from msgspec.structs import replace

from rl_reward_pipeline.core.trajectory import StepKind
from rl_reward_pipeline.sources.instructions import wording
from rl_reward_pipeline.sources.instructions.actions import Action
from rl_reward_pipeline.sources.instructions.blocks import SHELLS, Fence
from rl_reward_pipeline.sources.instructions.edits import Edit
from rl_reward_pipeline.sources.instructions.heredocs import written_file
from rl_reward_pipeline.sources.instructions.labels import (
    FileLabel,
    label_in,
    label_in_comment,
    produced_file,
)
from rl_reward_pipeline.sources.instructions.outline import Heading, outline
from rl_reward_pipeline.sources.instructions.paths import could_hold, looks_whole
from rl_reward_pipeline.sources.instructions.targets import Targets

_NOT_CODE = frozenset({"", "text", "txt", "plaintext", "console", "output", "log", "mermaid"})
_LINES_BETWEEN_PAIR = 3
_LEAD_IN_LINES = 6
_LONGEST_FRAGMENT = 30  # lines


class _Section(Struct):
    level: int
    title: str
    purpose: wording.Purpose
    actions_before: int
    is_step: bool = False
    in_step: bool = False
    lines: list[str] = field(default_factory=list)


class _EarlierFence(Struct, frozen=True):
    """The last fence, which the next may show to be the old half of an edit."""

    fence: Fence
    called_old: bool
    actions_before: int
    section: _Section


def authors_actions(text: str) -> list[Action]:
    reader = _Reader()
    for part in outline(text):
        if isinstance(part, str):
            reader.read_line(part)
        elif isinstance(part, Heading):
            reader.read_heading(part)
        else:
            reader.read_block(part)
    reader.close_sections(1)
    return reader.actions


class _Reader:
    def __init__(self) -> None:
        self.actions: list[Action] = []
        self._sections = [_Section(0, "", "work", 0)]
        self._targets = Targets()
        self._lead_in: list[str] = []  # the heading and lines since the last block
        self._since_label: list[str] = []
        self._earlier: _EarlierFence | None = None
        self._titled = False

    @property
    def _section(self) -> _Section:
        return self._sections[-1]

    def read_heading(self, heading: Heading) -> None:
        self.close_sections(heading.level)
        parent = self._section
        is_title = heading.level == 1 and not self._titled
        self._titled = True
        purpose = "work" if is_title else wording.purpose_of(heading.text, parent.purpose)
        is_step = not is_title and wording.STEP_HEADING.match(heading.text) is not None
        in_step = is_step or parent.in_step
        self._sections.append(
            _Section(heading.level, heading.text, purpose, len(self.actions), is_step, in_step)
        )
        self._targets.pass_heading(heading.level)
        label = label_in(heading.text, heading=True)
        self._lead_in, self._since_label = [heading.text], [] if label else [heading.text]
        if label and (not is_title or "/" in label.path):
            self._targets.see(label, heading.level)

    def close_sections(self, level: int) -> None:
        while self._section.level >= level:
            done = self._sections.pop()
            if done.is_step and done.purpose == "work" and done.actions_before == len(self.actions):
                target = produced_file([done.title, *done.lines])
                self.actions.append(
                    Action("prose", target, 0, "\n".join(done.lines), "", done.title)
                )

    def read_line(self, line: str) -> None:
        self._section.lines.append(line)
        self._lead_in.append(line)
        label = label_in(line)
        if label and label.role == "name" and "to create" in self._section.title[:80].lower():
            label = replace(label, role="create")
        if label:
            self._targets.see(label, self._section.level)
        if label and self._targets.current and label.path == self._targets.current.path:
            self._since_label = []
        else:
            self._since_label.append(line)

    def read_block(self, block: Edit | Fence) -> None:
        lead_in = wording.plain(self._lead_in[-1]) if self._lead_in else ""
        earlier, self._earlier = self._earlier, None
        if self._section.purpose == "aside" or wording.sets_aside(lead_in):
            pass
        elif isinstance(block, Edit):
            self._add_edit(block.line, block.search, block.replacement)
        elif earlier and self._completes_pair(earlier, lead_in):
            del self.actions[earlier.actions_before :]
            self._add_edit(earlier.fence.line, earlier.fence.body, block.body)
        else:
            self._read_fence(block, lead_in)
        self._targets.pass_block()
        self._lead_in, self._since_label = [], []

    def _add(self, kind: StepKind, target: str | None, line: int, body: str) -> None:
        self.actions.append(Action(kind, target, line, body, title=self._section.title))

    def _add_edit(self, line: int, search: str, replacement: str) -> None:
        target, title = self._targets.edited, self._section.title
        self.actions.append(Action("search_replace", target, line, replacement, search, title))
        self._targets.unused = False

    def _completes_pair(self, earlier: _EarlierFence, lead_in: str) -> bool:
        if len(self._lead_in) > _LINES_BETWEEN_PAIR or wording.ASKS_FOR_WHOLE_FILE.search(lead_in):
            return False
        same_section = earlier.section is self._section
        if wording.REPLACES.match(lead_in):
            if self._lead_in[-1].lstrip().startswith(">>>"):
                return False  # an edit's closing marker that has strayed
            return earlier.called_old or (same_section and len(self._lead_in) == 1)
        # "Before" and "After" also introduce illustrations, which name no file.
        return (
            earlier.called_old
            and self._section.purpose == "work"
            and self._targets.edited is not None
            and (same_section or not self._section.is_step)
            and wording.NEW_TEXT.match(lead_in) is not None
        )

    def _read_fence(self, fence: Fence, lead_in: str) -> None:
        called_old = wording.OLD_TEXT.match(lead_in) is not None
        earlier = _EarlierFence(fence, called_old, len(self.actions), self._section)
        is_shell = fence.language in SHELLS
        heredoc = written_file(fence.body) if is_shell else None
        path = self._written_path(fence, lead_in)
        created = self._targets.current is not None and self._targets.current.role == "create"
        if heredoc and not (path and fence.body.startswith("#!")):
            self._add("file_write", heredoc[0], fence.line, heredoc[1])
            self._targets.use(heredoc[0])
            return
        if path:
            self._add("file_write", path, fence.line, fence.body)
            self._targets.use(path)
            # Under a label that only names the file, "Replace with" may yet follow.
            self._earlier = earlier if called_old or not created else None
            return
        self._earlier = earlier
        if self._section.purpose == "background":
            return
        if is_shell or fence.language == "sql":
            self._add("bash" if is_shell else "sql", None, fence.line, fence.body)
        elif not wording.ILLUSTRATES.match(lead_in):
            self._read_fragment(fence, lead_in)

    def _read_fragment(self, fence: Fence, lead_in: str) -> None:
        label = self._targets.current or label_in_comment(fence)
        asked = wording.ASKS_FOR_CHANGE.search(lead_in) is not None
        if fence.language in _NOT_CODE:
            wanted = label is not None and asked
        else:
            wanted = label is not None or asked or self._section.in_step
        if wanted and not wording.SHOWS_PLACE.match(lead_in):
            self._add("code", label.path if label else None, fence.line, fence.body)

    def _written_path(self, fence: Fence, lead_in: str) -> str | None:
        """The file whose whole content the fence is, if it is one."""
        label = self._targets.current if self._targets.unused else None
        if label and not could_hold(label.path, fence):
            label = None
        said = [wording.plain(line) for line in self._since_label[-_LEAD_IN_LINES:]]
        if label and self._is_content(label, fence, said):
            return label.path
        comment = label_in_comment(fence)
        if comment and could_hold(comment.path, fence):
            if label and label.role == "change" and label.path.endswith(comment.path):
                return None
            said = [] if looks_whole(fence) else said[-1:]
            return comment.path if self._is_content(comment, fence, said) else None
        shown = wording.ILLUSTRATES.match(lead_in) or wording.ASKS_TO_RUN.match(lead_in)
        title = wording.plain(self._section.title)
        if label or shown or self._section.purpose != "work" or wording.ASKS_TO_RUN.match(title):
            return None
        introduced = fence.body.startswith("#!") or wording.INTRODUCES_CONTENT.search(title)
        return self._targets.announced_for(fence) if introduced and looks_whole(fence) else None

    def _is_content(self, label: FileLabel, fence: Fence, said: list[str]) -> bool:
        """`said` is the prose between the label and the fence."""
        last = said[-1] if said else ""
        if wording.ASKS_FOR_WHOLE_FILE.search(last):
            return True
        to_run = wording.ASKS_TO_RUN.match(last) and fence.language != "sql"
        if to_run or wording.ILLUSTRATES.match(last):
            return fence.body.startswith("#!") and label.role != "change"
        if label.role == "create":
            return fence.language not in _NOT_CODE or len(said) < _LEAD_IN_LINES
        if label.role == "change" or self._section.purpose == "background":
            return False
        if fence.body.startswith("#!"):
            return True
        if wording.SHOWS_PLACE.match(last) or any(map(wording.ASKS_FOR_CHANGE.search, said)):
            return False
        if wording.NAMES_A_CHANGE.match(wording.plain(self._section.title)):
            return looks_whole(fence) and fence.body.count("\n") > _LONGEST_FRAGMENT
        return looks_whole(fence) or not (fence.body.startswith(" ") or (said and not label.firm))
