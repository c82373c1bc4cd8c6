"""What each function, class and module body defines, assigns, reads, calls and computes."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from rl_reward_pipeline.survey.parse import Parsed

Kind = Literal["def", "set", "use", "call", "import", "text", "formula", "scope"]

_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_PROSE_CALLS = {"print", "debug", "info", "warn", "warning", "error", "exception", "add_argument"}
_PROSE_KEYWORDS = {"help", "description", "metadata", "doc"}
_LONGEST_TEXT = 300
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Place(NamedTuple):
    line: int
    symbol: str


@dataclass(eq=False)
class Unit:
    """A function, a class's own body, or a module's (which has no name)."""

    file: str
    name: str
    line: int
    end_line: int
    is_stub: bool = False
    facts: dict[Kind, dict[str, Place]] = field(default_factory=dict)
    members: list["Unit"] = field(default_factory=list)

    @property
    def symbol(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def lines(self) -> int:
        return self.end_line - self.line + 1

    @property
    def computes(self) -> bool:
        """False of settings, records and thin wrappers, which only bear a method's name."""
        return any("formula" in part.facts for part in self.with_members())

    def with_members(self) -> Iterator["Unit"]:
        yield self
        for member in self.members:
            yield from member.with_members()


@lru_cache(maxsize=100_000)
def words(name: str) -> str:
    """`RNDModel` and `rnd_model` are both `rnd model`."""
    return _WORD_BREAK.sub(" ", name).lower().strip()


def read_module(path: str, parsed: Parsed) -> tuple[Unit, dict[str, Place]]:
    """The module's unit, and the dotted names that it imports (relative ones keep their dots)."""
    reader = _Reader(path, parsed)
    module = Unit(path, "", 1, 1)
    reader.read(module, parsed.tree.body)
    return module, reader.imports


class _Reader:
    def __init__(self, path: str, parsed: Parsed) -> None:
        self.path, self.parsed = path, parsed
        self.imports: dict[str, Place] = {}

    def read(self, unit: Unit, body: Sequence[ast.AST], in_function: bool = False) -> None:
        self._add(unit, "scope", words(f"{self.path} {unit.name}"), 1, "")
        pending = list(reversed(body))
        while pending:
            node = pending.pop()
            if isinstance(node, _Definition) and not in_function:
                unit.members.append(self._member(unit, node))
            elif not _is_prose(node):
                self._note(unit, node)
                pending += reversed(list(ast.iter_child_nodes(node)))

    def _member(self, parent: Unit, node: _Definition) -> Unit:
        line = self.parsed.file_line(node.lineno)
        name = f"{parent.name}.{node.name}".lstrip(".")
        length = (node.end_lineno or node.lineno) - node.lineno
        unit = Unit(self.path, name, line, line + length, _is_stub(node))
        self._note(unit, node)
        self.read(unit, list(ast.iter_child_nodes(node)), not isinstance(node, ast.ClassDef))
        return unit

    def _add(self, unit: Unit, kind: Kind, text: str, line: int, symbol: str) -> None:
        facts = unit.facts.setdefault(kind, {})
        if text not in facts:
            facts[text] = Place(self.parsed.file_line(line), symbol)

    def _name(self, unit: Unit, kind: Kind, name: str, line: int) -> None:
        self._add(unit, kind, words(name[:_LONGEST_TEXT]), line, name)

    def _note(self, unit: Unit, node: ast.AST) -> None:
        match node:
            case ast.Name() | ast.Attribute() | ast.Subscript():
                if place := _named(node):
                    kind: Kind = "set" if isinstance(node.ctx, ast.Store) else "use"
                    self._name(unit, kind, place.symbol, place.line)
            case ast.Constant(value=str(text)) if text.isidentifier():
                self._name(unit, "use", text, node.lineno)
            case ast.Constant(value=str(text)):
                self._add(unit, "text", text[:_LONGEST_TEXT].lower(), node.lineno, "")
            case ast.Call(func=callee) if place := _named(callee):
                owner = _named(callee.value) if isinstance(callee, ast.Attribute) else None
                dotted = f"{words(owner.symbol)}." if owner else ""
                self._add(unit, "call", dotted + words(place.symbol), *place)
            case ast.arg(arg=name) | ast.keyword(arg=str(name)):
                self._name(unit, "use", name, node.lineno)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._name(unit, "def", node.name, node.lineno)
            case ast.Import() | ast.ImportFrom():
                self._import(unit, node)
            case ast.stmt() | ast.comprehension():
                self._formula(unit, node)

    def _import(self, unit: Unit, node: ast.Import | ast.ImportFrom) -> None:
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            dotted = prefix + alias.name
            package = dotted.lstrip(".").partition(".")[0]
            line = node.lineno if prefix.strip(".") else alias.lineno
            self.imports.setdefault(dotted, Place(self.parsed.file_line(line), package))
            self._add(unit, "import", words(dotted), alias.lineno, alias.name)

    def _formula(self, unit: Unit, node: ast.AST) -> None:
        match node:
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                target, text = node.target, f"for {_source(node.target)} in {_source(node.iter)}"
            case ast.AugAssign(target=target):
                text = _source(node)
            case ast.Assign(targets=[target, *_], value=value) if _computes(target, value):
                text = f"{_source(target)} = {_source(value)}"
            case ast.Return(value=ast.expr() as value) if _computes(value, value):
                # What a function returns is what its name stands for.
                target, text = ast.Constant(None), f"{unit.symbol} = {_source(value)}"
            case _:
                return
        # The name assigned to or, where there are several, the call or loop that gives them.
        place = next(filter(None, map(_named, chain(_outermost(target), _outermost(node)))), None)
        self._add(unit, "formula", words(text[:_LONGEST_TEXT]), *(place or Place(1, "")))


def _outermost(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for part in ("value", "iter", "func"):
        if not _named(node) and isinstance(inner := getattr(node, part, None), ast.AST):
            yield from _outermost(inner)


def _source(node: ast.AST) -> str:
    return ast.unparse(node).replace("self.", "")


def _computes(target: ast.expr, value: ast.expr) -> bool:
    return isinstance(target, ast.Tuple | ast.Subscript) or any(
        isinstance(node, ast.BinOp) for node in ast.walk(value)
    )


def _named(node: ast.AST) -> Place | None:
    match node:
        case ast.Name(id=name):
            return Place(node.lineno, name)
        case ast.Attribute(attr=name):
            return Place(node.end_lineno or node.lineno, name)
        case ast.Subscript(slice=ast.Constant(value=str(key)) as index) if key.isidentifier():
            return Place(index.lineno, key)
    return None


def _is_prose(node: ast.AST) -> bool:
    """Docstrings, messages and help texts say what code does, and are no sign that it does it."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Raise() | ast.Load() | ast.Store():
            return True
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in _PROSE_CALLS
        case ast.keyword(arg=name):
            return name in _PROSE_KEYWORDS
    return False


def _is_stub(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return all(map(_is_stub, node.body))
        case ast.Pass() | ast.Return(value=None | ast.Constant()):
            return True
    return _is_prose(node)
