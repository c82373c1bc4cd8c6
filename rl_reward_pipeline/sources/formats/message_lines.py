"""A conversation with one message or event a line, or one a file as OpenHands saves them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.translation import is_message
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.formats.related import records_in
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, first_of

name, version = "message_lines", 1

_RUN_KEYS = ("conversation_id", "session_id", "thread_id", "trajectory_id", "run_id")
_RUN_FIELDS = ("task_id", "instance_id", "outcome", "reward")
_EVENT_FILE = re.compile(r"(?:event-)?(\d{1,9})(?:-[\w-]+)?\.json")


def recognises(record: Any) -> bool:
    lists = (value for value in as_object(record).values() if isinstance(value, list) and value)
    return is_message(record) and not any("role" in as_object(value[0]) for value in lists)


def read(messages: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    files = _event_files(origin.path) if origin.folder and len(messages) == 1 else ()
    if files and files[0] != origin.path:
        return iter(())  # read with the first
    runs: dict[str | None, list[Fields]] = defaultdict(list)
    key = None
    for message in [*messages, *records_in(files[1:], origin)]:
        key = as_name(first_of(message, *_RUN_KEYS)) or key
        runs[key].append(message)
    return each_run(runs.items(), "conversation", lambda run: _draft(*run))


def companions(path: Path) -> tuple[Path, ...]:
    files = _event_files(path)
    return files[1:] if files and files[0] == path else files[:1]


def _draft(key: str | None, messages: list[Fields]) -> Draft:
    chat = read_chat(messages)
    if not chat.transcript.turns:
        raise DataError(
            "unknown format: the lines are single messages, and none is an assistant's; "
            "write each run as one object with a list of messages"
        )
    stated = {
        field: one[field] for one in messages for field in _RUN_FIELDS if one.get(field) is not None
    }
    draft = with_fields(chat.dialect or name, chat, stated)
    draft.key, draft.aliases = key or "", (key,)
    return draft


def _event_files(path: Path) -> tuple[Path, ...]:
    if not _EVENT_FILE.fullmatch(path.name) or path.parent.name != "events":
        return ()
    return _numbered(path.parent, path.parent.stat().st_mtime_ns)


@lru_cache(maxsize=4)  # every file of the folder asks
def _numbered(folder: Path, modified: int) -> tuple[Path, ...]:
    matches = filter(None, (_EVENT_FILE.fullmatch(path.name) for path in folder.iterdir()))
    return tuple(folder / name for _, name in sorted((int(one[1]), one[0]) for one in matches))
