"""What a call sets out to do, from its tool's name and its arguments."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.structs import replace

from rl_reward_pipeline.core.facts.effects import (
    UNKNOWN,
    Effect,
    Write,
    changing,
    in_sequence,
    word_set,
)
from rl_reward_pipeline.core.facts.shell import read_script
from rl_reward_pipeline.core.facts.sql import looks_like_sql, sql_effect, tables_read
from rl_reward_pipeline.core.patterns import name_test
from rl_reward_pipeline.core.trajectory import StepKind, ToolCall

Fields = dict[str, Any]

_RUN = ("bash", "sql")
_REMEMBERED_CHARACTERS = 10_000_000
_ENTRY_CHARACTERS = 300  # what a remembered call weighs besides its text
_LONGEST_BARE_COMMAND = 500
_CODE_BLOCK = re.compile(r"```([\w+-]{0,30})\n(.+?)(?:```|\Z)", re.DOTALL)
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b/)(.+)", re.MULTILINE)
_names_a_subject = name_test("(?:id|path|file|name)$")

_COMMAND_KEYS = ("command", "cmd", "sql", "query", "keystrokes", "action", "input")
_PATH_KEYS = ("file_path", "path", "filePath", "filename", "file_name", "file", "absolute_path")
_OLD_TEXT_KEYS = ("old_string", "old_str", "oldString", "old_text", "old", "search")
_NEW_TEXT_KEYS = ("new_string", "new_str", "newString", "new_text", "new", "replace")
_CONTENT_KEYS = ("content", "contents", "file_text", "text")

_SHELL_WORDS = word_set("bash shell sh zsh terminal powershell")
_SHELL_NAMES = word_set("run_command execute_command exec_command")
_SQL_WORDS = word_set("sql sqlite psql mysql")
_FILE_WORDS = word_set("edit editor replace write create save")
_IN_PARTS = word_set("python code run exec execute script bulk batch all many")
_READING_VERBS = word_set(
    """get list read search find view show fetch lookup look query check describe grep glob ls cat
    retrieve calculate calculator think count inspect"""
)
_WRITING_VERBS = word_set(
    """create update delete remove insert write edit set add send book cancel modify replace put
    post submit apply move copy drop alter exchange return refund pay buy purchase transfer patch
    rename save upload deploy publish merge commit install append charge debit reserve invite share
    schedule reschedule mark"""
)


class Operation(msgspec.Struct, frozen=True):
    """One or more calls, or the code that a message asks to have run."""

    tool: str
    text: str  # the tool and its argument values, spelled the same way whatever the key order
    effect: Effect
    subject: str = ""  # the record, file or table that it is about, where that can be told
    values: tuple[str, ...] = ()  # its arguments' values
    command: str | None = None  # free text, which can be written in many ways
    sql: str = ""
    commands: Sequence[list[str]] = ()  # the words of each command, if `command` is for a shell

    @property
    def reads(self) -> tuple[str, ...]:
        """The files and tables. A plain query's are only worked out here, as few callers ask."""
        tables = tables_read(self.sql) if self.sql else ()
        return tuple(dict.fromkeys((*self.effect.reads, *tables)))


def operation_of(call: ToolCall) -> Operation:
    return _remembered.operation(call.name, call.arguments)


def written_operation(text: str) -> Operation:
    """The code blocks of a message that a program answered, or else all of it."""
    blocks = _CODE_BLOCK.findall(text)
    if not blocks:
        bare = len(text) < _LONGEST_BARE_COMMAND
        return _command("", text, _language("", text) if bare else "code")
    parts = [
        _command("", code, _language(tag, code) if not tag or _tool_kind(tag) in _RUN else "code")
        for tag, code in blocks
    ]
    return replace(merged(parts), text="\n".join(code for _, code in blocks).strip())


def merged(parts: Sequence[Operation]) -> Operation:
    if len(parts) == 1:
        return parts[0]
    return replace(
        next((part for part in parts if part.effect.changes), parts[0]),
        text=" ".join(part.text for part in parts),
        effect=in_sequence([part.effect for part in parts]),
        values=tuple(value for part in parts for value in part.values),
        sql=";\n".join(part.sql for part in parts if part.sql),
    )


def kind_and_target(call: ToolCall) -> tuple[StepKind, str | None]:
    kind = _tool_kind(call.name)
    if kind is not None:
        return kind, call.name or None
    for write in operation_of(call).effect.writes:
        if write.mode in ("edit", "whole"):
            return "search_replace" if write.mode == "edit" else "file_write", write.path
    return "tool_call", call.name


def _name_words(tool: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool)]


@lru_cache(maxsize=1024)
def _tool_kind(tool: str) -> StepKind | None:
    """None for a tool that may change a file, which only its arguments can tell."""
    words = set(_name_words(tool))
    if words & _SQL_WORDS:
        return "sql"
    if words & _SHELL_WORDS or tool in _SHELL_NAMES:
        return "bash"
    return None if words & _FILE_WORDS else "tool_call"


@lru_cache(maxsize=1024)
def _effect_by_name(tool: str) -> Effect:
    """The first verb decides: `book_flight` changes something, and `get_book` does not."""
    words = _name_words(tool)
    atomic = _IN_PARTS.isdisjoint(words)
    for word, following in pairwise([*words, ""]):
        if word in _WRITING_VERBS or tool == "search_replace":
            return replace(changing(), atomic=atomic)
        joined = following in ("and", "or") or (word == "check" and following in ("in", "out"))
        if word in _READING_VERBS and not joined:
            return Effect()
    return Effect(may_change=True, atomic=atomic)


def _read_call(tool: str, arguments: str) -> Operation:
    try:
        decoded = msgspec.json.decode(arguments)
        values = tuple(_leaves(decoded))
    except (ValueError, RecursionError):
        return _command(tool, arguments, _language(tool, arguments))
    fields: Fields = decoded if isinstance(decoded, dict) else {}
    text = " ".join([tool, *values])
    if isinstance(words := fields.get("command"), list):
        fields = fields | {"command": shlex.join(map(str, words))}
    command = decoded if isinstance(decoded, str) else _text(fields, _COMMAND_KEYS)
    path = _text(fields, _PATH_KEYS)
    if command is not None and (path is None or _tool_kind(tool) in _RUN):
        language = _language(tool, command, "command" in fields or "cmd" in fields)
        operation = replace(_command(tool, command, language), text=text, values=values)
        if language in _RUN or operation.effect.writes:
            return operation
    subject = next((str(value) for key, value in fields.items() if _names_a_subject(key)), "")
    return Operation(tool, text, _structured(tool, fields, path, command), subject, values, command)


class _Remembered:
    """Training, scoring and evaluation each meet the same calls, and parsing is their main cost.

    The limit is on size, since calls run from a few characters to whole files.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], Operation] = {}
        self._size = 0

    def operation(self, tool: str, arguments: str) -> Operation:
        known = self._known.get((tool, arguments))
        if known is None:
            if self._size > _REMEMBERED_CHARACTERS:
                self._known, self._size = {}, 0
            known = self._known[tool, arguments] = _read_call(tool, arguments)
            self._size += len(arguments) + _ENTRY_CHARACTERS
        return known


_remembered = _Remembered()


def _language(tool: str, command: str, called_command: bool = True) -> StepKind:
    kind = _tool_kind(tool)
    if kind == "bash" or kind == "sql":
        return kind
    if looks_like_sql(command):
        return "sql"
    named = _effect_by_name(tool)
    return "bash" if called_command and named.may_change and not named.changes else "tool_call"


def _command(tool: str, command: str, language: StepKind) -> Operation:
    commands: Sequence[list[str]] = ()
    if language == "sql":
        effect = sql_effect(command)
    elif language == "bash":
        effect, commands = read_script(command)
    else:
        effect = UNKNOWN if language == "code" else _effect_by_name(tool)
    if effect.changes and not effect.writes:
        patched = (Write(path, "edit", command) for path in _PATCHED_FILE.findall(command))
        effect = replace(effect, writes=tuple(patched))
    subject = effect.writes[0].path if effect.writes else ""
    sql = command if language == "sql" else ""
    text = f"{tool} {command}".strip()
    return Operation(tool, text, effect, subject, (command,), command, sql, commands)


def _structured(tool: str, fields: Fields, path: str | None, command: str | None) -> Effect:
    effect = _effect_by_name(tool)
    if isinstance(method := fields.get("method"), str) and "url" in fields:
        return Effect() if method.upper() in ("GET", "HEAD", "OPTIONS") else changing()
    if command and re.match(r"\s*mutation\b[^{]{0,500}\{", command):  # GraphQL
        return changing()
    # An editor's `command` says whether it views or changes the file.
    if command in ("view", "read") or not effect.may_change:
        return Effect(reads=(path,) if path else ())
    if path is None or not (effect.changes or _tool_kind(tool) is None):
        return effect
    edits = fields.get("edits")
    listed = [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else []
    if listed or _text(fields, _OLD_TEXT_KEYS) is not None:
        pairs = ((_text(e, _NEW_TEXT_KEYS), _text(e, _OLD_TEXT_KEYS)) for e in listed or [fields])
        return changing(*(Write(path, "edit", new, old) for new, old in pairs))
    words = _name_words(tool)
    if (content := _text(fields, _CONTENT_KEYS)) is not None:
        return changing(Write(path, "append" if "append" in words else "whole", content))
    deletes = "delete" in words or "remove" in words
    return changing(Write(path, "delete" if deletes else "other", _text(fields, _NEW_TEXT_KEYS)))


def _text(fields: Fields, keys: Sequence[str]) -> str | None:
    for key in keys:
        if key in fields and isinstance(text := fields[key], str):
            return text
    return None


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = map(value.get, sorted(value))
    elif not isinstance(value, list):
        return [str(value)]
    leaves = []
    for item in value:
        leaves += [item] if isinstance(item, str) else _leaves(item)
    return leaves
