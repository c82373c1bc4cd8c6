"""Imports run one way, and heavy libraries load only where they are used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rl_reward_pipeline

PACKAGE = Path(rl_reward_pipeline.__file__).parent
LAYERS = {"__main__": 4, "cli": 4, "definitions": 3, "defs": 3, "api": 2, "pipeline": 1}


def imports():
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split("."), file) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    yield part, [*node.module.split("."), alias.name], file


def test_imports_run_one_way():
    for part, imported, file in imports():
        if imported[0] == PACKAGE.name:
            assert LAYERS.get(imported[1], 0) <= LAYERS.get(part, 0), file
            assert part != "trajectory", file
            assert (part, imported[1]) != ("scorers", "store"), file


def test_only_the_top_layers_import_dagster_and_only_its_public_names():
    for part, imported, file in imports():
        if imported[0].startswith("dagster"):
            assert LAYERS.get(part, 0) >= 3, file
            assert not any(name.startswith("_") for name in imported), file


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {"torch", "dagster", "sqlalchemy", "numpy"}),
        ("scorers.hindsight.scorer", {"torch", "numpy"}),
        ("api", {"torch", "dagster"}),
        ("definitions", {"torch", "transformers"}),
    ],
)
def test_heavy_libraries_are_not_loaded_early(module, unwanted, tmp_path):
    code = f"import sys, {PACKAGE.name}.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert not unwanted.intersection(loaded.split())
