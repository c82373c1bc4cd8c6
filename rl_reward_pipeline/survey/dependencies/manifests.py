"""Requirement strings from packaging, requirements and lock files. None of them is run."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec
import yaml

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.survey.dependencies.versions import from_poetry, poetry_marker
from rl_reward_pipeline.survey.parse import parse_python

T = TypeVar("T")


class _Project(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    dependencies: list[str] = []


class _Poetry(msgspec.Struct):
    dependencies: dict[str, Any] = {}


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)


class _Pyproject(msgspec.Struct):
    project: _Project = msgspec.field(default_factory=_Project)
    tool: _Tools = msgspec.field(default_factory=_Tools)


class _Locked(msgspec.Struct):
    name: str
    version: str = ""


class _Lock(msgspec.Struct):
    package: list[_Locked] = []
    packages: list[_Locked] = []


class _CondaEnvironment(msgspec.Struct):
    dependencies: list[str | dict[str, list[str]]] = []


def _decoded(text: str, shape: type[T], load: Callable[[str], object] = tomllib.loads) -> T:
    try:
        return msgspec.convert(load(text), shape)
    except (ValueError, yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise DataError(f"does not parse ({shorten(str(error), 100)})") from None


def in_pyproject(text: str) -> Iterator[str]:
    pyproject = _decoded(text, _Pyproject)
    if pyproject.project.requires_python:
        yield f"python{pyproject.project.requires_python}"
    yield from pyproject.project.dependencies
    for name, given in pyproject.tool.poetry.dependencies.items():
        for one in given if isinstance(given, list) else [given]:
            table = one if isinstance(one, dict) else {"version": one}
            if not table.get("optional") and isinstance(version := table.get("version", "*"), str):
                yield " ; ".join(filter(None, [name + from_poetry(version), poetry_marker(table)]))


def in_lock(text: str) -> Iterator[str]:
    """uv.lock, poetry.lock, pdm.lock and pylock.toml; the newest version of a package first."""
    lock = _decoded(text, _Lock)
    for locked in reversed([*lock.package, *lock.packages]):
        yield f"{locked.name}=={locked.version}"


def in_pipfile_lock(text: str) -> Iterator[str]:
    locked = _decoded(text, dict[str, dict[str, Any]], json.loads).get("default", {})
    for name, entry in locked.items():
        if isinstance(entry, dict):
            yield f"{name}{entry.get('version', '')}"


def in_requirements(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        if requirement := re.split(r"(?:^|\s)(?:#|--?\w)|\\$", line)[0].strip():
            yield requirement


def in_setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except configparser.Error:
        raise DataError("does not parse") from None
    if python := parser.get("options", "python_requires", fallback=""):
        yield f"python{python}"
    yield from in_requirements(parser.get("options", "install_requires", fallback=""))


def in_conda_environment(text: str) -> Iterator[str]:
    environment = _decoded(text, _CondaEnvironment, partial(yaml.load, Loader=yaml.BaseLoader))
    for entry in environment.dependencies:
        if isinstance(entry, dict):
            yield from entry.get("pip", ())
        elif re.match(r"(\w+::)?(python|pytorch)\b(?!-)", entry):  # other names may differ on PyPI
            yield from_conda(entry)


def from_conda(entry: str) -> str:
    requirement = re.sub(r"^(\w+::)?pytorch\b(?!-)", "torch", entry).rpartition("::")[2]
    if match := re.fullmatch(r"([\w.-]+)==?(\d+(?:\.\d+)*)(?:\.\*)?(?:=.*)?", requirement):
        name, version = match.groups()
        return f"{name}=={version}{'.*' if version.count('.') < 2 else ''}"
    return requirement


def in_setup_py(text: str) -> Iterator[str]:
    """The strings that reach `setup` through literals, sums and variables."""
    nodes = list(ast.walk(parse_python(text)))
    variables = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    # Some keep one table of versions, and list only its keys: `deps["torch"]`.
    versioned = {
        match[1]: node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if (match := re.match(r"([\w.-]+)[<>=~!]=?\d", node.value))
    }
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "python_requires"):
            prefix = "python" if node.arg == "python_requires" else ""
            yield from (prefix + each for each in _strings(node.value, variables, versioned))


def _strings(
    start: ast.expr, variables: dict[str, ast.expr], versioned: dict[str, str]
) -> Iterator[str]:
    pending, followed = [start], set()
    while pending:
        match pending.pop(0):
            case ast.Constant(value=str(text)):
                yield text
            case ast.Subscript(slice=ast.Constant(value=str(key))) if key in versioned:
                yield versioned[key]
            case ast.Name(id=name) if name in variables and name not in followed:
                followed.add(name)
                pending.append(variables[name])
            case ast.List(elts=items) | ast.Tuple(elts=items):
                pending += items
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                pending += [left, right]
            case ast.Starred(value=inner):
                pending.append(inner)
