"""A shell script as its simple commands, parsed by tree-sitter. Nothing is run or expanded."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Tree

_ALWAYS_CHEAP = 3000  # bytes
_MOST_PIPES = 1500
_MOST_READINGS = 100
_CHUNK = 256
_SUBSTITUTION = re.compile(rb"[$<>]\(|`")
_PLAIN_WORDS = re.compile(rb"[\w./ ,:-]+")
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
    source = f"{script}\n".encode(errors="replace")
    if (tree := _parsed(source)) is None:
        return [], False
    reader = _Reader(source)
    try:
        reader.collect(tree.root_node)
    except RecursionError:
        return reader.found, False
    return reader.found, not tree.root_node.has_error


def _parsed(source: bytes) -> "Tree | None":
    """Some broken scripts, such as a model writes when it loops, cost the square of their length.

    A long pipeline does so in memory. Others do so in time, by being read again and again.
    """
    parser = _new_parser()()
    if len(source) <= _ALWAYS_CHEAP:
        return parser.parse(source)
    if source.count(b"|") > _MOST_PIPES:
        return None
    allowance = _MOST_READINGS * len(source)

    def read(offset: int, point: object) -> bytes:
        nonlocal allowance
        allowance -= _CHUNK
        return source[offset : offset + _CHUNK] if allowance > 0 else b""

    tree = parser.parse(read)
    return tree if allowance > 0 else None


@cache
def _new_parser() -> "Callable[[], Parser]":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return partial(Parser, Language(tree_sitter_bash.language()))


class _Reader:
    """Gathers the commands in a tree."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.found: list[Command] = []

    def collect(self, node: "Node") -> None:
        found, kind = self.found, node.type
        if kind == "command":
            return self._simple_command(node)
        if kind == "redirected_statement":
            return self._redirected(node)
        start, piped = len(found), False
        for child in node.children:
            before = len(found)
            if child.named_child_count:
                self.collect(child)
            if piped and len(found) > before:
                found[before].piped = True
            piped = child.type in ("|", "|&")
        if kind in _LOOPS:
            for command in found[start:]:
                command.looped = True

    def _simple_command(self, node: "Node") -> None:
        text = self.source[node.start_byte : node.end_byte]
        if _PLAIN_WORDS.fullmatch(text) and not node.has_error:
            return self.found.append(Command(text.decode().split()))
        command, substitutes = Command([]), _SUBSTITUTION.search(text)
        for child in node.named_children:
            if (kind := child.type).endswith("_redirect"):
                self._redirect(child, command)
                continue
            if substitutes or kind == "subshell":
                self.collect(child)
            if kind not in ("variable_assignment", "subshell"):
                command.words.append(self._unquoted(child))
        self.found.append(command)

    def _redirected(self, node: "Node") -> None:
        found, start = self.found, len(self.found)
        if body := node.child_by_field_name("body"):
            self.collect(body)
        if len(found) == start or (body and body.type not in ("command", "pipeline", "list")):
            found.append(Command([]))
        command = found[-1]
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child, command)

    def _redirect(self, node: "Node", command: Command) -> None:
        if node.type == "heredoc_redirect":
            # The grammar hangs the rest of the opening line under the heredoc.
            for child in node.named_children:
                if child.type.endswith("_redirect"):
                    self._redirect(child, command)
                    continue
                if child.type == "heredoc_body":
                    command.stdin = self._heredoc(node, child)
                self.collect(child)
            command.words += map(self._unquoted, node.children_by_field_name("argument"))
            return
        self.collect(node)
        if node.type == "herestring_redirect":
            command.stdin = "".join(map(self._unquoted, node.named_children[-1:]))
        elif words := list(map(self._unquoted, node.children_by_field_name("destination"))):
            operator = next((child.type for child in node.children if not child.is_named), "")
            command.words += words[1:]
            if operator == "<":
                command.inputs.append(words[0])
            elif ">" in operator and not (operator == ">&" and words[0].isdigit()):
                command.outputs.append((words[0], ">>" in operator))

    def _heredoc(self, redirect: "Node", body: "Node") -> str:
        """The body's node starts after the first line's indentation, which belongs to the text."""
        line_break = self.source.rfind(b"\n", redirect.start_byte, body.start_byte)
        start = max(redirect.start_byte, line_break + 1)
        return self.source[start : body.end_byte].decode(errors="replace")

    def _unquoted(self, node: "Node") -> str:
        if (kind := node.type) in ("concatenation", "command_name"):
            return "".join(map(self._unquoted, node.children))
        text = self.source[node.start_byte : node.end_byte].decode(errors="replace")
        if kind == "word":
            return text.replace("\\", "")
        if kind == "string":
            return text[1:-1].replace('\\"', '"')
        return text[1:-1] if kind == "raw_string" else text
