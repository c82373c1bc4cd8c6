"""The text files of a checkout, read from git's objects or a folder. No symlink is followed."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.findings import Checkout, Evidence
from rl_reward_pipeline.survey.git_command import run_git
from rl_reward_pipeline.survey.settings import SurveySettings

_READ = re.compile(
    r"\.(py|ipynb|sh|bash|slurm|toml|cfg|lock|ya?ml|md|rst)$"
    r"|(^|/)([^/]*requirements[^/]*(/[^/]+)?\.(txt|in)|(licen[sc]e|copying|dockerfile)[^/]*"
    r"|jenkinsfile)$",
    re.IGNORECASE,
)
_NOT_SOURCE = re.compile(r"\.(git|.*cache|tox|venv)|__pycache__|node_modules")
_SYMLINK, _SUBMODULE, _FILE = "120000", "160000", "100644"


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
    mode: str
    size: int | None  # None where a partial clone lacks the file
    blob: str = ""


def read_snapshot(checkout: Checkout, settings: SurveySettings) -> Snapshot:
    """Raises SourceError if the checkout is empty, too large or gone."""
    location = Path(checkout.location)
    entries = []
    for entry in _tree(location, checkout.commit) if checkout.commit else _walk(location):
        entries.append(entry)
        if len(entries) > settings.max_files:
            raise SourceError(
                f"it is too large: over {settings.max_files:,} files (survey.max_files)"
            )
    if not entries:
        raise SourceError("it is empty: it has no files")
    wanted, problems = _select(entries, settings)
    contents = _blobs(location, wanted) if checkout.commit else _files(location, wanted, problems)
    texts = {}
    for entry, content in contents:
        text = content.decode("utf-8-sig", errors="replace")
        if entry.mode != _SYMLINK:
            texts[entry.path] = text.replace("\r\n", "\n").replace("\r", "\n")
        elif _leaves(entry.path, text):
            problems.append(f"{entry.path}: a symlink that leaves the checkout; not followed")
    return Snapshot(tuple(entry.path for entry in entries), texts, tuple(problems))


def folder_version(folder: Path) -> str:
    """What stands in for the commit of a plain folder. `blob` is each file's time of change."""
    return digest([(entry.path, entry.size, entry.blob) for entry in _walk(folder)])


def _select(entries: list[_Entry], settings: SurveySettings) -> tuple[list[_Entry], list[str]]:
    wanted, problems = [], []
    for entry in entries:
        if entry.mode == _SUBMODULE:
            problems.append(f"{entry.path}: a submodule; not fetched")
        elif entry.mode != _SYMLINK and not _READ.search(entry.path):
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


def _tree(git_dir: Path, commit: str) -> Iterator[_Entry]:
    # Asking for the size of a blob that a partial clone lacks would fail the whole command.
    walk = [
        "rev-list",
        "--objects",
        "--no-object-names",
        "--no-walk",
        "--missing=allow-any",
        commit,
    ]
    present = run_git(git_dir, walk)
    sized = run_git(
        git_dir, ["cat-file", "--batch-check=%(objectname) %(objectsize)"], stdin=present
    )
    sizes = dict(line.split() for line in sized.decode().splitlines())
    listing = run_git(git_dir, ["ls-tree", "-r", "-z", "--full-tree", commit])
    for row in listing.decode(errors="replace").split("\0")[:-1]:
        header, path = row.split("\t", 1)
        mode, _, blob = header.split()
        yield _Entry(path, mode, int(sizes[blob]) if sizes.get(blob, "").isdigit() else None, blob)


def _blobs(git_dir: Path, entries: list[_Entry]) -> Iterator[tuple[_Entry, bytes]]:
    names = "".join(f"{entry.blob}\n" for entry in entries).encode()
    stream, start = run_git(git_dir, ["cat-file", "--batch"], stdin=names), 0
    for entry in entries:
        start = stream.index(b"\n", start) + 1
        end = start + (entry.size or 0)
        yield entry, stream[start:end]
        start = end + 1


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
            name = os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
            if path.is_symlink() or path.is_file():
                status = path.lstat()
                mode = _SYMLINK if path.is_symlink() else _FILE
                yield _Entry(name, mode, status.st_size, str(status.st_mtime_ns))


def _files(
    root: Path, entries: list[_Entry], problems: list[str]
) -> Iterator[tuple[_Entry, bytes]]:
    for entry in entries:
        path = root / entry.path
        try:
            is_link = entry.mode == _SYMLINK
            yield entry, os.fsencode(path.readlink()) if is_link else path.read_bytes()
        except OSError as error:
            problems.append(f"{entry.path}: cannot be read ({error.strerror})")
