"""Imports run down the floors, and heavy libraries load only where they are used."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import rl_reward_pipeline

PACKAGE = Path(rl_reward_pipeline.__file__).parent
FLOORS = [
    {"core"},
    {"llm"},
    {"sources", "shaping", "scorers", "survey"},
    {"diagnosis"},
    {"model"},
    {"evaluation"},
    {"store", "reports", "training", "example"},
    {"pipeline"},
    {"defs", "viewer", "api"},
    {"cli", "definitions"},
    {"__main__"},
]
FLOOR = {part: number for number, parts in enumerate(FLOORS) for part in parts}
SOURCES = {
    file.relative_to(PACKAGE): file.read_text(encoding="utf-8")
    for file in PACKAGE.rglob("*.py")
    if file != PACKAGE / "__init__.py"
}


def imported(file, code):
    """Every dotted name that a module imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join([PACKAGE.name, *file.parent.parts])
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def faults(file, code):
    part = file.parts[0].removesuffix(".py")
    if part not in FLOOR:
        yield f"{file} is on no floor"
        return
    for name in imported(file, code):
        if name[0] == PACKAGE.name and name[1:2] != [part]:
            if len(name) < 2 or FLOOR.get(name[1], len(FLOORS)) >= FLOOR[part]:
                yield f"{file} imports {'.'.join(name)}, which is not below it"
        elif name[0].startswith("dagster"):
            if part not in ("defs", "definitions", "cli"):
                yield f"{file} imports Dagster"
            elif any(piece.startswith("_") for piece in name):
                yield f"{file} imports a private name of Dagster"
    if part != "sources" and file.parts[:2] != ("store", "migrations"):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Attribute) and node.attr == "details":
                yield f"{file}:{node.lineno} reads what only a source knows"


def test_the_floors_hold():
    assert len(SOURCES) > 100
    assert [fault for file, code in SOURCES.items() for fault in faults(file, code)] == []


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("core/masking.py", "from rl_reward_pipeline.store.database import Store"),
        ("core/masking.py", "def late():\n    from ..store import database"),
        ("store/scores.py", "import rl_reward_pipeline.reports.charts"),
        ("survey/plan.py", "from rl_reward_pipeline import scorers"),
        ("pipeline/train.py", "import dagster as dg"),
        ("defs/graph.py", "from dagster._core import errors"),
        ("model/retry.py", "step.details['warnings']"),
        ("utils.py", ""),
    ],
)
def test_a_breach_is_found(file, code):
    assert len(list(faults(Path(file), code))) == 1


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {"torch", "dagster", "sqlalchemy", "numpy"}),
        ("pipeline.lookup", {"torch", "dagster", "numpy"}),
        ("pipeline.night", {"torch", "dagster", "numpy", "jinja2"}),
        ("defs.local_run", {"torch", "httpx", "git", "pandas", "pyarrow"}),
        ("definitions", {"torch", "transformers"}),
    ],
)
def test_heavy_libraries_are_not_loaded_early(module, unwanted, tmp_path):
    code = f"import sys, {PACKAGE.name}.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert not unwanted.intersection(loaded.split())
