"""Syntax trees of Python files and notebooks. Nothing is imported or run."""

import ast
import json
import re
import warnings
from collections import defaultdict, deque
from dataclasses import dataclass

import msgspec

from rl_reward_pipeline.core.errors import DataError

_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


@dataclass(frozen=True)
class Parsed:
    """A tree, with the file's line number for each of its lines where the two differ."""

    tree: ast.Module
    file_lines: tuple[int, ...] = ()

    def file_line(self, line: int) -> int:
        return self.file_lines[min(line, len(self.file_lines)) - 1] if self.file_lines else line


class _Cell(msgspec.Struct):
    cell_type: str
    source: list[str] | str = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def parse_python(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise DataError(f"does not parse (line {error.lineno or 1}: {error.msg})") from None
    except (ValueError, RecursionError, MemoryError):
        raise DataError("does not parse (binary, or nested too deeply)") from None


def parse_file(path: str, text: str) -> Parsed:
    return _parse_notebook(text) if path.endswith(".ipynb") else Parsed(parse_python(text))


def _parse_notebook(text: str) -> Parsed:
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        raise DataError("does not parse as a notebook") from None
    places: dict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(text.split("\n"), 1):
        places[line.strip().removeprefix('"source": ').removesuffix(",")].append(number)
    body: list[ast.stmt] = []
    file_lines: list[int] = []
    for cell in cells:
        pieces = [cell.source] if isinstance(cell.source, str) else cell.source
        numbers: list[int] = []
        for piece in pieces:
            found = places[json.dumps(piece, ensure_ascii=False)]
            numbers += [found.popleft() if found else 1] * len(piece.removesuffix("\n").split("\n"))
        if cell.cell_type != "code":
            continue
        try:
            tree = parse_python(_MAGIC.sub(r"\1pass", "".join(pieces)))
        except DataError:
            continue  # a cell of shell commands or a sketch; the others still count
        body += ast.increment_lineno(tree, len(file_lines)).body
        file_lines += numbers
    return Parsed(ast.Module(body, []), tuple(file_lines))
