"""Following a document's file labels, to know which file each block is for."""

from collections import defaultdict

from msgspec.structs import replace

from rl_reward_pipeline.sources.instructions.blocks import Fence
from rl_reward_pipeline.sources.instructions.labels import FileLabel
from rl_reward_pipeline.sources.instructions.paths import family_of, matches_language, name_of


class Targets:
    def __init__(self) -> None:
        self.edited: str | None = None  # the nearest label, however far up
        self.current: FileLabel | None = None  # the label in force in this section
        self.unused = False  # no fence has taken `current` as its file yet
        self._level = 0  # of the heading that `current` lies under
        self._adjacent = False  # no heading or block has come since `current`
        self._edited_is_firm = False
        self._full_paths: dict[str, str] = {}  # by file name
        self._announced: dict[str | None, set[str]] = defaultdict(set)  # new files, by language
        self._written: set[str] = set()  # file names

    def see(self, label: FileLabel, level: int) -> None:
        name = name_of(label.path)
        if name != label.path:
            self._full_paths[name] = label.path
        elif label.role != "create" or self._adjacent or name not in self._written:
            label = replace(label, path=self._full_paths.get(name, name))
        if self.current and self._adjacent:
            if name == name_of(self.current.path):
                role = self.current.role if label.role == "name" else label.role
                label = FileLabel(label.path, role, label.firm or self.current.firm)
            elif self.current.firm and not label.firm:
                return
        self.current, self.unused, self._adjacent, self._level = label, True, True, level
        if label.role == "create" and name != label.path and name not in self._written:
            self._announced[family_of(name)].add(label.path)
        points_elsewhere = label.role == "change" and name != label.path
        if label.firm or points_elsewhere or not self._edited_is_firm:
            self.edited, self._edited_is_firm = label.path, label.firm

    def pass_heading(self, level: int) -> None:
        """A label lasts through its section's subsections, but the title's is only metadata."""
        self._adjacent = False
        if level <= self._level or self._level <= 1:
            self.current = None

    def pass_block(self) -> None:
        self._adjacent = False

    def use(self, path: str) -> None:
        self.unused = False
        self._written.add(name_of(path))
        self._announced[family_of(path)].discard(path)

    def announced_for(self, fence: Fence) -> str | None:
        """The only file in the fence's language that was announced as new and is not written."""
        for paths in self._announced.values():
            if len(paths) == 1 and matches_language(path := next(iter(paths)), fence.language):
                return path
        return None
