"""Finding a row's instruction, and whether its executor would run the written steps."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.sources.instructions.files import checked_text, read_text
from rl_reward_pipeline.sources.queue.rows import QueueRow, text_of
from rl_reward_pipeline.sources.queue.settings import QueueSource

_RESEARCH = re.compile(r"\bresearch\b", re.IGNORECASE)
_PAPER_LINK = re.compile(r"arxiv\.org/(?:abs|pdf)/|doi\.org/10\.|openreview\.net/")


def instruction_text(values: Mapping[str, Any], source: QueueSource) -> str:
    """Inline text wins over the file. Empty if the row has neither."""
    inline = text_of(values.get("instruction_content"))
    if inline and not inline.isspace():
        return checked_text(inline, "its instruction_content")
    if not (file := text_of(values.get("instruction_file")).strip()):
        return ""
    name = f"its instruction file {shorten(file, 200)}"
    return read_text(_locate(file, name, source), name)


def _locate(written: str, name: str, source: QueueSource) -> Path:
    if source.instruction_root is None:
        raise DataError(f"{name} was not read; set instruction_root to the folder that holds it")
    relative = PurePosixPath(written)
    if source.install_root and relative.is_relative_to(source.install_root):
        relative = relative.relative_to(source.install_root)
    try:
        root = source.instruction_root.resolve()
        path = (root / relative).resolve()
        inside = path.is_relative_to(root)
        found = inside and path.is_file()
    except (OSError, RuntimeError, ValueError) as error:
        raise DataError(f"{name} is not a path that can be opened") from error
    if not inside:
        raise DataError(f"{name} is outside instruction_root; see the setting install_root")
    if not found:
        raise DataError(f"{name} is missing from instruction_root")
    return path


def other_route(row: QueueRow, text: str) -> str | None:
    """What the executor hands this task to in place of running its steps, if anything."""
    if _RESEARCH.search(f"{row.title} {row.tags} {row.agent}") or _PAPER_LINK.search(text):
        return "its web research"
    return "a model that writes files" if row.use_rlm else None
