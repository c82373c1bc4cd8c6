"""Finds the files of a source without opening them."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from rl_reward_pipeline.core.errors import MissingPathError

# What lies beside logs and is plainly none. Any other file is read, or rejected with a cause.
_OTHER_SUFFIXES = frozenset(
    {".toml", ".ini", ".cfg", ".rst", ".html", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".svg"}
    | {".py", ".pyc", ".sh", ".db", ".db-wal", ".db-shm", ".sqlite", ".lock", ".tmp", ".swp"}
    | {".patch", ".pred", ".diff"}
)
_OTHER_NAMES = re.compile(
    r"(?:readme|licen[cs]e)(?:[-_]\w+)?(?:\.txt|\.md)?|dagster\.yaml|workspace\.yaml|thumbs\.db"
    r"|agent-\w+\.meta\.json|sessions-index\.json|base_state\.json"  # agents' own bookkeeping
)
_MARKDOWN = "Markdown files, which beside logs are read only as a source of their own"
_OTHER_FOLDERS = ("__pycache__", "__MACOSX", "node_modules", "LICENSES")
OUR_FOLDERS = ("reports", "exports")
_HARBOR_JOB = ("result.json", "config.json", "job.log", "lock.json")


Skipped = dict[Path, str]
"""What each file or folder that is not read was taken for."""


class NoMatchError(MissingPathError):
    """A glob's folder is there, and nothing in it matches."""


def find_files(path: Path, root: Path) -> tuple[Path | None, list[Path], Skipped]:
    """The folder that a source is confined to (None for a single file), and its files in order."""
    skipped: Skipped = {}
    try:
        if path.is_file():
            return None, [path], skipped
        if path.is_dir():
            folder, found = path, list(_walk(path, root, skipped))
        else:
            folder, found = _expand(path, root, skipped)
    except OSError as error:
        place = error.filename or path
        raise MissingPathError(f"{place} cannot be listed: {error.strerror}") from None
    files = sorted(set(found), key=lambda file: file.parts)
    if logs := [file for file in files if not is_instruction_file(file)]:
        skipped |= dict.fromkeys(filter(is_instruction_file, files), _MARKDOWN)
    return folder, logs or files, skipped


def is_instruction_file(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown")


def _expand(pattern: Path, root: Path, skipped: Skipped) -> tuple[Path, list[Path]]:
    fixed = Path(*takewhile(lambda part: not set(part) & set("*?["), pattern.parts))
    # A folder that exists is meant as it is written, even with brackets in its name.
    folder = max(fixed, *(up for up in pattern.parents if up.is_dir()), key=lambda p: len(p.parts))
    if folder == pattern or not folder.is_dir():
        raise MissingPathError(f"{pattern} does not exist; give a file, a folder or a glob")
    matches = glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True)
    if not matches:
        raise NoMatchError(f"no file matches {pattern}; check the glob")
    files: list[Path] = []
    ours = [root / name for name in OUR_FOLDERS if not folder.is_relative_to(root / name)]
    for match in (folder / name for name in matches):
        if any(map(match.is_relative_to, ours)):
            continue
        if match.is_dir():
            files += _walk(match, root, skipped)
        elif _may_be_log(match, skipped) and not _is_harbor_result(match):
            files.append(match)
    return folder, files


def _walk(folder: Path, root: Path, skipped: Skipped) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for directory, folders, names in os.walk(folder, onerror=refuse):
        here = Path(directory)
        if "result.json" in names and _is_harbor_result(here / "result.json"):
            # A trial's other files repeat its trajectory, or are the verifier's.
            folders.clear()
            agents = (here / "agent", *here.glob("steps/*/agent"))
            own = [
                file for one in agents for file in one.glob("trajectory*.json*") if file.is_file()
            ]
            if not own:
                skipped[here] = "Harbor trials without a trajectory"
            yield from own
            continue
        if any(_is_harbor_result(here / name / "result.json") for name in folders):
            skipped |= {here / one: "files of a Harbor job" for one in names if one in _HARBOR_JOB}
        ours = OUR_FOLDERS if here == root or "rl_reward.toml" in names else ()
        folders[:] = [
            name
            for name in folders
            if name not in (".rl_reward", *ours) and _may_hold_logs(here / name, skipped)
        ]
        yield from (path for name in names if _may_be_log(path := here / name, skipped))


def _is_harbor_result(path: Path) -> bool:
    if path.name != "result.json" or not path.is_file():
        return False
    return (path.parent / "agent").is_dir() or any(path.parent.glob("steps/*/agent"))


def _may_hold_logs(folder: Path, skipped: Skipped) -> bool:
    if folder.name.startswith(".") or folder.name in _OTHER_FOLDERS:
        skipped[folder] = "hidden folders, and those of tools"
    elif folder.is_symlink():
        skipped[folder] = "links to folders, which are read only as a source of their own"
    return folder not in skipped


def _may_be_log(path: Path, skipped: Skipped) -> bool:
    name = path.name.lower()
    if name.startswith(".") or name.endswith("~"):
        skipped[path] = "hidden files and backups"
    elif _OTHER_NAMES.fullmatch(name) or path.suffix.lower() in _OTHER_SUFFIXES:
        skipped[path] = "files that are no logs"
    elif not path.is_file():
        skipped[path] = "broken links, pipes and devices"
    return path not in skipped
