"""Telling a repository's own code from its tests, examples, retired and borrowed code."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from rl_reward_pipeline.survey.findings import Role
from rl_reward_pipeline.survey.rulebook import Layout
from rl_reward_pipeline.survey.snapshot import Snapshot

_LAUNCHED = re.compile(r"(?:\s-m|--module)\s+([\w.]+)|\b([\w/]{1,200})\.py\b")
_README = re.compile(r"readme\.(md|rst)$", re.IGNORECASE)
_PROJECT_FILES = ("setup.py", "pyproject.toml")


def roles_by_path(snapshot: Snapshot, layout: Layout) -> dict[str, Role]:
    """Each file's role by where it lies. All borrowed code is `vendored` so far."""
    borrowed = tuple(f"{folder}/" for folder in _borrowed_folders(snapshot, layout))
    patterns = layout.patterns()
    roles: dict[str, Role] = {}
    for path in snapshot.paths:
        role: Role = next((each for each, pattern in patterns if pattern.search(path)), "own")
        if path.startswith(borrowed) or (borrowed and layout.is_framework_extra(path)):
            role = "vendored" if role == "own" else "stock"
        roles[path] = role
    return roles


def _borrowed_folders(snapshot: Snapshot, layout: Layout) -> set[str]:
    """Copies of frameworks, with the project that each came in unless that is the repository."""
    paths, folders = set(snapshot.paths), set()
    for path in snapshot.paths:
        package, name = posixpath.split(path)
        parent, package_name = posixpath.split(package)
        is_top_package = name == "__init__.py" and f"{parent}/__init__.py".lstrip("/") not in paths
        if is_top_package and package_name in layout.vendored_packages:
            if parent in ("", "src") and _is_about(snapshot, package_name):
                continue
            has_project = parent and any(f"{parent}/{file}" in paths for file in _PROJECT_FILES)
            is_copy = has_project and package_name in posixpath.basename(parent).lower()
            folders.add(parent if is_copy else package)
    return folders


def _is_about(snapshot: Snapshot, package: str) -> bool:
    """Whether the README, up to its first heading, presents the package itself and not a fork."""
    readme = next((text for path, text in snapshot.texts.items() if _README.match(path)), package)
    heading = re.search(r"^#+ .*|<h1.*\n?.*", readme, re.MULTILINE)
    opening = readme[: heading.end() if heading else 300].lower()
    return bool(re.search(rf"(?<![\w-]){package.replace('_', '.')}(?![\w-])", opening))


def without_unused(
    roles: Mapping[str, Role],
    imports: Mapping[str, Iterable[str]],
    snapshot: Snapshot,
    layout: Layout,
) -> dict[str, Role]:
    """Vendored files that nothing else imports or launches become `stock`.

    But vendored code is the whole method, and stays, where there is no other code, or where it is
    a framework that is not labelled as third-party and whose trainer nothing outside it starts.
    """
    modules = _modules(path for path in imports if roles[path] == "vendored")
    pending = []
    for path, text in snapshot.texts.items():
        if roles[path] in ("own", "example"):
            pending += _reached(path, imports.get(path, ()), modules)
            if path.endswith((".sh", ".bash", ".slurm")):
                launched = [a or b.replace("/", ".") for a, b in _LAUNCHED.findall(text)]
                pending += _reached(path, launched, modules)
    used: set[str] = set()
    while pending:
        if (path := pending.pop()) not in used:
            used.add(path)
            pending += _reached(path, imports[path], modules)
    unused = {path for path in imports if roles[path] == "vendored"} - used
    if not any("train" in path for path in used):
        has_own = any(roles[path] == "own" for path in imports)
        labelled = dict(layout.patterns())["vendored"]
        unused = {path for path in unused if has_own and labelled.search(path)}
    return {path: "stock" if path in unused else role for path, role in roles.items()}


def _modules(paths: Iterable[str]) -> dict[str, str]:
    """Each file under every dotted name that it could be imported by."""
    modules: dict[str, str] = {}
    for path in paths:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in range(max(len(parts) - 1, 1)):
            modules.setdefault(".".join(parts[start:]), path)
    return modules


def _reached(path: str, names: Iterable[str], modules: Mapping[str, str]) -> list[str]:
    found = []
    for name in names:
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            parts = path.split("/")[:-level] + parts
        prefixes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
        found += [modules[prefix] for prefix in prefixes if prefix in modules]
    return found
