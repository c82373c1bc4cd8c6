"""A shell script as its simple commands, parsed by tree-sitter. Nothing is run or expanded."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_ALWAYS_CHEAP = 3000  # bytes
_MOST_PIPES = 1500
_MOST_READINGS = 100
_CHUNK = 256
_SUBSTITUTIONS = (b"$(", b"`", b"<(", b">(")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")


@dataclass(slots=True)
class Command:
    words: list[str]  # without their quotes; none for the redirection of a block
    stdin: str | None = None  # a heredoc or a here-string
    piped: bool = False  # it reads what the command before it prints
    looped: bool = False
    inputs: list[str] = field(default_factory=list)
    outputs: list[tuple[str, bool]] = field(default_factory=list)  # with whether it appends


def commands_of(script: str) -> tuple[list[Command], bool]:
    """The commands in the order that they run, and whether all of the script was understood."""
    from tree_sitter import Parser

    source = f"{script}\n".encode(errors="replace")
    if len(source) > _ALWAYS_CHEAP and _is_too_costly(source):
        return [], False
    root = Parser(_bash()).parse(source).root_node
    found: list[Command] = []
    try:
        _collect(root, found)
    except RecursionError:
        return found, False
    return found, not root.has_error


def _is_too_costly(source: bytes) -> bool:
    """Some broken scripts, such as a model writes when it loops, cost the square of their length.

    A long pipeline does so in memory. Others do so in time, by being read again and again.
    """
    from tree_sitter import Parser

    if source.count(b"|") > _MOST_PIPES:
        return True
    allowance = _MOST_READINGS * len(source)

    def read(offset: int, point: object) -> bytes:
        nonlocal allowance
        allowance -= _CHUNK
        return source[offset : offset + _CHUNK] if allowance > 0 else b""

    Parser(_bash()).parse(read)
    return allowance <= 0


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _collect(node: "Node", found: list[Command]) -> None:
    start = len(found)
    if node.type == "command":
        _simple_command(node, found)
    elif node.type == "redirected_statement":
        if body := node.child_by_field_name("body"):
            _collect(body, found)
        if len(found) == start or (body and body.type not in ("command", "pipeline", "list")):
            found.append(Command([]))
        command = found[-1]
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                _redirect(child, command, found)
    else:
        piped = False
        for child in node.children:
            before = len(found)
            if child.named_child_count:
                _collect(child, found)
            if piped and len(found) > before:
                found[before].piped = True
            piped = child.type in ("|", "|&")
        if node.type in _LOOPS:
            for command in found[start:]:
                command.looped = True


def _simple_command(node: "Node", found: list[Command]) -> None:
    command = Command([])
    substitutes = any(mark in (node.text or b"") for mark in _SUBSTITUTIONS)
    for child in node.named_children:
        if child.type.endswith("_redirect"):
            _redirect(child, command, found)
            continue
        if substitutes or child.type == "subshell":
            _collect(child, found)
        if child.type not in ("variable_assignment", "subshell"):
            command.words.append(_unquoted(child))
    found.append(command)


def _redirect(node: "Node", command: Command, found: list[Command]) -> None:
    if node.type == "heredoc_redirect":
        # The grammar hangs the rest of the opening line under the heredoc.
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                _redirect(child, command, found)
                continue
            if child.type == "heredoc_body":
                command.stdin = _heredoc(node, child)
            _collect(child, found)
        command.words += map(_unquoted, node.children_by_field_name("argument"))
        return
    _collect(node, found)
    if node.type == "herestring_redirect":
        command.stdin = "".join(map(_unquoted, node.named_children[-1:]))
    elif words := list(map(_unquoted, node.children_by_field_name("destination"))):
        operator = next((child.type for child in node.children if not child.is_named), "")
        command.words += words[1:]
        if operator == "<":
            command.inputs.append(words[0])
        elif ">" in operator and not (operator == ">&" and words[0].isdigit()):
            command.outputs.append((words[0], ">>" in operator))


def _heredoc(redirect: "Node", body: "Node") -> str:
    """The body's node starts after the first line's indentation, which belongs to the text."""
    text = redirect.text or b""
    start, end = body.start_byte - redirect.start_byte, body.end_byte - redirect.start_byte
    return text[text.rfind(b"\n", 0, start) + 1 : end].decode(errors="replace")


def _unquoted(node: "Node") -> str:
    if node.type in ("concatenation", "command_name"):
        return "".join(map(_unquoted, node.children))
    text = (node.text or b"").decode(errors="replace")
    if node.type == "string":
        return text[1:-1].replace('\\"', '"')
    if node.type == "word":
        return text.replace("\\", "")
    return text[1:-1] if node.type == "raw_string" else text
