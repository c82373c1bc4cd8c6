"""Which of Claude Code's files belong together, also once they are renamed or packed.

A sub-agent's file lies under `SESSION/subagents/`, or in older versions beside its session's.
"""

import re
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.unpacking import open_unpacked

_SUBAGENT = "agent-*.jsonl*"
_SESSION_FIELD = re.compile(rb'"sessionId":\s*"([\w-]{1,100})"')
_HEAD_BYTES = 2**16


@dataclass(frozen=True, slots=True)
class _Folder:
    """The sessions that its files name in their first lines."""

    session_of: dict[Path, str] = field(default_factory=dict)
    files_of: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))


def companions(paths: list[Path]) -> dict[Path, list[Path]]:
    folders = set(filter(_has_subagents, {path.parent for path in paths}))
    own = (path for path in paths if folders and path.parent in folders)
    return {path: [*subagents_of(path), *sessions_of(path)] for path in own}


def subagents_of(path: Path) -> list[Path]:
    if path.match(_SUBAGENT):
        return []
    folder, found = _look_in(path.parent), set[Path]()
    for session in {folder.session_of.get(path), path.name.partition(".")[0]}:
        if session:
            found.update((path.parent / session / "subagents").rglob(_SUBAGENT))
            found.update(one for one in folder.files_of.get(session, ()) if one.match(_SUBAGENT))
    return sorted(found)


def sessions_of(path: Path) -> list[Path]:
    """The files of the session that a sub-agent's file is part of."""
    if not path.match(_SUBAGENT):
        return []
    own = next((up.parent for up in path.parents if up.name == "subagents"), None)
    home = (own or path).parent
    folder = _look_in(home)
    session = own.name if own else folder.session_of.get(path, "")
    files = {*folder.files_of.get(session, ()), home / f"{session}.jsonl"}
    return sorted(one for one in files if not one.match(_SUBAGENT) and one.is_file())


def _has_subagents(folder: Path) -> bool:
    try:
        return any(folder.glob(_SUBAGENT)) or any(folder.glob("*/subagents"))
    except OSError:
        return False


def _look_in(folder: Path) -> _Folder:
    try:
        return _index(folder, folder.stat().st_mtime_ns)
    except OSError:
        return _Folder()


@lru_cache(maxsize=4)  # every file of a folder asks
def _index(folder: Path, modified: int) -> _Folder:
    """No file is opened unless the folder has sub-agents."""
    index = _Folder()
    if _has_subagents(folder):
        for path in filter(Path.is_file, folder.glob("[!.]*.json*")):
            with suppress(DataError, OSError, EOFError, zlib.error), open_unpacked(path) as file:
                if named := _SESSION_FIELD.search(file.read(_HEAD_BYTES)):
                    index.session_of[path] = named[1].decode()
                    index.files_of[named[1].decode()].append(path)
    return index
