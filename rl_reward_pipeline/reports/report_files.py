"""The files beside a static page. Each is named by its content and written before the page, so
that replacing the page switches them all and a reader never sees half a report."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

import msgspec

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.reports.rendering import GENERATOR

PAGE = "index.html"

_PARTS = "report_files"
_PART_NAME = re.compile(r"(charts|runs|steps)-[0-9a-f]{32}\.js")  # also in a half-written one
_BEFORE_DATA, _AFTER_DATA = "document.currentScript.content = ", ";\n"

Entry = TypeVar("Entry")


def is_someone_elses(page: Path) -> bool:
    if not page.exists():
        return False
    with page.open("rb") as file:
        return f'name="generator" content="{GENERATOR}"'.encode() not in file.read(2000)


def write_data(folder: Path, kind: str, value: object) -> str:
    """A page opened from disk may load a script, but may not fetch JSON."""
    text = msgspec.json.encode(value).decode().replace("<", "\\u003c")
    return write_part(folder, kind, f"{_BEFORE_DATA}{text}{_AFTER_DATA}")


def read_data(folder: Path, name: str, entry: type[Entry]) -> list[Entry]:
    """The list that `write_data` wrote. Empty if its file is gone, or is no longer as it was."""
    try:
        text = (folder / name).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    if digest(text) not in name:
        return []
    return msgspec.json.decode(text[len(_BEFORE_DATA) : -len(_AFTER_DATA)], type=list[entry])  # type: ignore[valid-type]


def kind_of_part(name: str) -> str | None:
    found = _PART_NAME.search(name)
    return found[1] if found else None


def write_part(folder: Path, kind: str, text: str) -> str:
    name = f"{_PARTS}/{kind}-{digest(text)}.js"
    path = folder / name
    if not path.exists() or path.stat().st_size != len(text.encode()):
        write_text(path, text)
    return name


def remove_other_parts(folder: Path, current: Collection[str]) -> None:
    for part in (folder / _PARTS).iterdir():
        if _PART_NAME.search(part.name) and f"{_PARTS}/{part.name}" not in current:
            part.unlink(missing_ok=True)
