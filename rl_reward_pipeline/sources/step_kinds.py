"""A step's `kind` and `target`, from the name and arguments of its first call."""

import re
from functools import lru_cache

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import StepKind, ToolCall
from rl_reward_pipeline.sources.values import Fields, as_object, embedded_json, first_of

_SHELL_WORDS = {"bash", "shell", "sh", "zsh", "terminal", "powershell"}
_SHELL_NAMES = {"run_command", "execute_command", "exec_command"}
_SQL_WORDS = {"sql", "sqlite", "psql", "mysql"}
_FILE_WORDS = {"edit", "editor", "replace", "write", "create", "save"}
_PATH_KEYS = ("file_path", "path", "filePath", "filename", "file_name", "file")
_OLD_TEXT_KEYS = {"old_string", "old_str", "oldString", "old_text", "old", "search", "edits"}
_CONTENT_KEYS = {"content", "contents", "file_text", "text"}


def kind_and_target(call: ToolCall) -> tuple[StepKind, str | None]:
    kind = _kind_by_name(call.name)
    if kind is None:
        return _file_change(as_object(embedded_json(call.arguments)), call.name)
    return kind, call.name or None


@lru_cache(maxsize=1024)
def _kind_by_name(name: str) -> StepKind | None:
    """None for a tool that may change a file, which only its arguments can tell."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    if words & _SQL_WORDS:
        return "sql"
    if words & _SHELL_WORDS or name in _SHELL_NAMES:
        return "bash"
    return None if words & _FILE_WORDS else "tool_call"


def _file_change(arguments: Fields, tool: str) -> tuple[StepKind, str]:
    path = first_of(arguments, *_PATH_KEYS)
    given = {key for key, value in arguments.items() if value is not None}
    if isinstance(path, str) and given & _OLD_TEXT_KEYS:
        return "search_replace", mask(path)
    if isinstance(path, str) and given & _CONTENT_KEYS:
        return "file_write", mask(path)
    return "tool_call", tool
