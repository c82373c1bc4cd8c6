"""The text files of a checkout, read from git's objects or a folder. No symlink is followed."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Literal

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.survey.findings import Checkout, Evidence, Excerpt
from rl_reward_pipeline.survey.git_access import open_repository
from rl_reward_pipeline.survey.settings import SurveySettings

if TYPE_CHECKING:
    from git import Blob, Repo

_READ = re.compile(
    r"\.(py|ipynb|sh|bash|slurm|toml|cfg|lock|ya?ml|md|rst)$"
    r"|(^|/)([^/]*requirements[^/]*(/[^/]+)?\.(txt|in)|(licen[sc]e|copying|dockerfile)[^/]*"
    r"|jenkinsfile)$",
    re.IGNORECASE,
)
_NOT_SOURCE = re.compile(r"\.(git|.*cache|tox|venv)|__pycache__|node_modules")
_LINES_BEFORE, _LINES_AFTER, _LONGEST_LINE = 3, 20, 300
_Kind = Literal["file", "symlink", "submodule"]
_KINDS: dict[str, _Kind] = {"120000": "symlink", "160000": "submodule"}  # by git's mode
_SHA_256_DIGITS = 64


@dataclass(frozen=True)
class Snapshot:
    """`paths` lists every file; `texts` holds those of the kinds that the survey reads."""

    paths: tuple[str, ...]
    texts: dict[str, str]
    problems: tuple[str, ...] = ()

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {}

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.texts.get(path, "").split("\n")
        return self._lines[path]

    def resolves(self, evidence: Evidence) -> bool:
        lines = self.lines(evidence.file)
        return 0 < evidence.line <= len(lines) and evidence.symbol in lines[evidence.line - 1]

    def excerpts(self, citations: Iterable[Evidence]) -> tuple[Excerpt, ...]:
        found = []
        for file, line in sorted({(each.file, each.line) for each in citations}):
            first = max(line - _LINES_BEFORE, 1)
            numbered = (
                f"{'>' if number == line else ' '}{number:5}  {text[:_LONGEST_LINE]}".rstrip()
                for number, text in enumerate(
                    self.lines(file)[first - 1 : line + _LINES_AFTER], first
                )
            )
            found.append(Excerpt(file, line, mask("\n".join(numbered))))
        return tuple(found)

    def find(self, path: str, pattern: str, says: str = "") -> Evidence | None:
        """The first match in a file. The symbol is the pattern's first group, or all of it."""
        text = self.texts.get(path, "")
        if not (match := re.search(pattern, text, re.MULTILINE | re.IGNORECASE)):
            return None
        group = 1 if match.re.groups else 0
        return Evidence(path, text.count("\n", 0, match.start(group)) + 1, match[group], says)


@dataclass(frozen=True)
class _Entry:
    path: str
    kind: _Kind
    size: int | None  # None where a partial clone lacks the file
    read: Callable[[], bytes]
    changed_ns: int = 0  # in a plain folder


def read_snapshot(checkout: Checkout, settings: SurveySettings) -> Snapshot:
    """Raises SourceError if the checkout is empty, too large or gone."""
    location = Path(checkout.location)
    if checkout.commit is None:
        return _read(_walk(location), settings)
    with open_repository(location) as repo:
        return _read(_tree(repo, checkout.commit), settings)


def folder_version(folder: Path) -> str:
    """What stands in for the commit of a plain folder."""
    return digest([(entry.path, entry.size, entry.changed_ns) for entry in _walk(folder)])


def _read(listing: Iterator[_Entry], settings: SurveySettings) -> Snapshot:
    entries = list(islice(listing, settings.max_files + 1))
    if len(entries) > settings.max_files:
        raise SourceError(f"it is too large: over {settings.max_files:,} files (survey.max_files)")
    if not entries:
        raise SourceError("it is empty: it has no files")
    wanted, problems = _select(entries, settings)
    texts = {}
    for entry in wanted:
        try:
            text = entry.read().decode("utf-8-sig", errors="replace")
        except OSError as error:
            problems.append(f"{entry.path}: cannot be read ({error.strerror})")
            continue
        if entry.kind == "file":
            texts[entry.path] = text.replace("\r\n", "\n").replace("\r", "\n")
        elif _leaves(entry.path, text):
            problems.append(f"{entry.path}: a symlink that leaves the checkout; not followed")
    return Snapshot(tuple(entry.path for entry in entries), texts, tuple(problems))


def _select(entries: list[_Entry], settings: SurveySettings) -> tuple[list[_Entry], list[str]]:
    wanted, problems = [], []
    for entry in entries:
        if entry.kind == "submodule":
            problems.append(f"{entry.path}: a submodule; not fetched")
        elif entry.kind == "file" and not _READ.search(entry.path):
            continue
        elif entry.size is None:
            problems.append(f"{entry.path}: not in this copy, which leaves out large files")
        elif entry.size > settings.max_file_kilobytes * 1024:
            problems.append(f"{entry.path}: too large to read (survey.max_file_kilobytes)")
        else:
            wanted.append(entry)
    for what, limit, counted in (
        ("max_megabytes", settings.max_megabytes, entries),
        ("max_source_megabytes", settings.max_source_megabytes, wanted),
    ):
        if sum(entry.size or 0 for entry in counted) > limit * 1e6:
            raise SourceError(f"it is too large: over {limit:g} MB (survey.{what})")
    return wanted, problems


def _leaves(path: str, target: str) -> bool:
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    return reached.split("/")[0] in ("", "..")


def _tree(repo: "Repo", commit: str) -> Iterator[_Entry]:
    from git import Blob, Submodule

    # Asking a `Blob` that a partial clone lacks for its size ends GitPython's reader, and no
    # object can say whether it is there. Only `rev-list` tells without fetching.
    listed = repo.git.rev_list(commit, objects=True, no_walk=True, missing="allow-any")
    present = {line.partition(" ")[0] for line in listed.split("\n")}
    if len(commit) == _SHA_256_DIGITS:
        yield from _tree_by_commands(repo, commit, present)
        return
    for item in repo.commit(commit).tree.traverse(branch_first=False):
        if isinstance(item, Submodule):
            yield _Entry(_valid_text(item.path), "submodule", None, bytes)
        elif isinstance(item, Blob):
            kind: _Kind = "symlink" if item.mode == Blob.link_mode else "file"
            size = item.size if item.hexsha in present else None
            yield _Entry(_valid_text(item.path), kind, size, partial(_content, item))


def _tree_by_commands(repo: "Repo", commit: str, present: set[str]) -> Iterator[_Entry]:
    """GitPython's objects know only SHA-1 names, so here git is asked for each file."""
    with TemporaryFile() as names:
        names.write("".join(f"{name}\n" for name in present).encode())
        names.seek(0)
        sized = repo.git.cat_file("--batch-check=%(objectname) %(objectsize)", istream=names)
    sizes = {name: int(size) for name, size in map(str.split, sized.splitlines())}
    for row in repo.git.ls_tree(commit, r=True, z=True, full_tree=True).split("\0")[:-1]:
        header, _, path = row.partition("\t")
        mode, _, name = header.split()
        read = partial(
            repo.git.cat_file, "blob", name, stdout_as_string=False, strip_newline_in_stdout=False
        )
        yield _Entry(_valid_text(path), _KINDS.get(mode, "file"), sizes.get(name), read)


def _content(blob: "Blob") -> bytes:
    return bytes(blob.data_stream.read())


def _valid_text(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


def _walk(root: Path) -> Iterator[_Entry]:
    for parent, folders, files in os.walk(root):
        here = Path(parent)
        links = [name for name in folders if (here / name).is_symlink()]
        folders[:] = sorted(
            name
            for name in folders
            if not _NOT_SOURCE.fullmatch(name) and not os.path.exists(here / name / "pyvenv.cfg")
        )
        for path in (here / name for name in sorted(files + links)):
            name = _valid_text(path.relative_to(root).as_posix())
            if path.is_symlink():
                target = partial(os.readlink, bytes(path))
                yield _Entry(name, "symlink", 0, target, path.lstat().st_mtime_ns)
            elif path.is_file():
                status = path.stat()
                yield _Entry(name, "file", status.st_size, path.read_bytes, status.st_mtime_ns)
