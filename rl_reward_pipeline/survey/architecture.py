"""How a checkout is laid out, what it is built on, and where it starts."""

from collections import defaultdict
from dataclasses import replace

from rl_reward_pipeline.survey.evidence import Hit
from rl_reward_pipeline.survey.findings import COUNTED_ROLES, Architecture, Folder, Role
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Layout

_FOLDERS, _ENTRY_POINTS = 12, 5


def describe(index: CodeIndex, hits: dict[str, list[Hit]], layout: Layout) -> Architecture:
    firsts = [found[0] for found in hits.values()]
    algorithms = [hit.evidence for hit in firsts if hit.rule.algorithm or hit.rule.technique]
    scripts = sorted(
        (path for path in index.modules if path.endswith(".py")),
        key=lambda path: ("train" not in path, COUNTED_ROLES.index(index.roles[path]), len(path)),
    )
    starts = [
        replace(evidence, role=index.roles[path])
        for path in scripts
        if (evidence := index.snapshot.find(path, r"^if (__name__) == .__main__"))
    ]
    frameworks = index.imported(layout.frameworks)
    return Architecture(
        _folders(index), tuple(frameworks), tuple(starts[:_ENTRY_POINTS]), tuple(algorithms)
    )


def _folders(index: CodeIndex) -> tuple[Folder, ...]:
    """The largest groups of Python files, with the code that counts in more detail."""
    sizes: dict[tuple[str, Role], list[int]] = defaultdict(list)
    for path, text in index.snapshot.texts.items():
        if path.endswith(".py"):
            role, parents = index.roles[path], path.split("/")[:-1]
            depth = 2 + (role == "vendored" or path.startswith("src/"))
            folder = "/".join(parents[: depth if role in ("own", "vendored") else 1])
            sizes[folder or ".", role].append(text.count("\n") + 1)
    folders = [Folder(path, role, len(each), sum(each)) for (path, role), each in sizes.items()]
    largest = sorted(folders, key=lambda folder: -folder.lines)[:_FOLDERS]
    return tuple(sorted(largest, key=lambda folder: folder.path))
