"""The matrix's last two rows, from stated signs."""

import re
from collections.abc import Iterable, Sequence

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.survey.findings import AdaptableCode, Cell, Evidence
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Layout

LICENCE = "licence"
PERMISSIVE_LICENCES = ("Apache-2.0", "MIT", "BSD")
_TEST = r"^[ \t]*(?:async )?def (test\w*)"
_TEST_FOLDER = re.compile(r"(^|/)([\w-]+[_-])?(tests?|testing|unittests?)/", re.IGNORECASE)
_FEWEST_LOOSE_TESTS = 3
_NOT_A_TITLE = r"^(?![ \t-]*name:)[^#\n]*?\b"
# For each sign but tests, the paths to look in and what must be written there, the surest first.
_SIGNS = {
    "CI": (
        r"^(\.github/workflows/|\.circleci/|\.buildkite/|\.?(gitlab-ci|travis|azure-pipelines)|\.ci/"
        r"|jenkinsfile)(?!.*\.md$)",
        _NOT_A_TITLE + r"(pytest|unittest|tox|nox)\b",
        _NOT_A_TITLE + r"(ruff|flake8|mypy|pre-commit(?= run|/action)|tests?)\b",
        r"^[^#\n]*?\b(pytest|unittest|tox|nox|ruff|flake8|mypy|pre-commit|tests?)\b",
    ),
    "packaging": (
        r"^([^/]+/)?(pyproject\.toml|setup\.py|setup\.cfg)$",
        r"^(?:\[|[ \t]*(?:setuptools\.)?)(project(?=\])|tool\.poetry|metadata(?=\])|setup(?=\())",
    ),
    LICENCE: (
        r"^(licen[sc]e|copying)[^/]*$",
        r"\b(licen[sc]e|copyright|permission|redistribution|\AMIT)\b",
    ),
}
_LICENCES = {
    "Apache-2.0": r"Apache License",
    "MIT": r"\bMIT License|Permission is hereby granted, free of charge",
    "BSD": r"Redistribution and use in source and binary",
    "a GPL licence": r"GENERAL PUBLIC LICENSE",
    "a non-commercial licence": r"NonCommercial",
}
LARGE_CODE_LINES = 1000


def find_signs(index: CodeIndex) -> dict[str, Evidence]:
    paths = sorted(index.snapshot.texts, key=lambda path: path.count("/"))
    signs = {"tests": _test_suite(index, paths)}
    for sign, (where, *patterns) in _SIGNS.items():
        own = [
            path for path in paths if index.roles[path] == "own" and re.search(where, path, re.I)
        ]
        found = (
            index.snapshot.find(path, what, f"has {sign}") for what in patterns for path in own
        )
        signs[sign] = next(filter(None, found), None)
    return {sign: evidence for sign, evidence in signs.items() if evidence}


def _test_suite(index: CodeIndex, paths: list[str]) -> Evidence | None:
    """A test in a test folder, or one of several that assert. A lone `test_x` is a helper."""
    texts = index.snapshot.texts
    files = [path for path in paths if index.roles[path] == "test" and path.endswith(".py")]
    suite = [path for path in files if _TEST_FOLDER.search(path)]
    loose = [path for path in files if re.search(r"^\s*(self\.)?assert", texts[path], re.M)]
    if sum(len(re.findall(_TEST, texts[path], re.M)) for path in loose) >= _FEWEST_LOOSE_TESTS:
        suite += loose
    return next(
        filter(None, (index.snapshot.find(path, _TEST, "has tests") for path in suite)), None
    )


def missing(signs: dict[str, Evidence]) -> list[str]:
    return [sign for sign in ("tests", *_SIGNS) if sign not in signs]


def listed(names: Sequence[str], last: str) -> str:
    """`a, b and c`."""
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def licence_name(index: CodeIndex, signs: dict[str, Evidence]) -> str | None:
    if LICENCE not in signs:
        return None
    text = index.snapshot.texts[signs[LICENCE].file][:2000]
    return next(
        (name for name, mark in _LICENCES.items() if re.search(mark, text)), "its own terms"
    )


def readiness(signs: dict[str, Evidence]) -> Cell:
    """Yes with all four signs, partial with two or three."""
    lacking = missing(signs)
    verdict = "yes" if not lacking else "partial" if len(signs) >= 2 else "no"
    has = [sign.replace(LICENCE, f"a {LICENCE}") for sign in signs]
    parts = [has and listed(has, "and"), lacking and f"no {listed(lacking, 'or')}"]
    reason = f"This checkout has {', but '.join(part for part in parts if part)}."
    return Cell(verdict, reason, tuple(signs.values()))


def effort(
    index: CodeIndex, layout: Layout, signs: dict[str, Evidence], code: Iterable[AdaptableCode]
) -> Cell:
    """Low up to one point, medium up to three, then high."""
    to_adapt = {item.evidence.file: item.evidence for item in code}
    lines = sum(len(index.snapshot.lines(path)) for path in to_adapt if path.endswith(".py"))
    gpu_only, distributed = (
        # A copy of a framework imports itself, which shows less than what it imports in turn.
        sorted(
            index.imported(packages, near=list(to_adapt)),
            key=lambda each: (
                each.file not in to_adapt,
                each.role == "vendored" and each.symbol in layout.vendored_packages,
            ),
        )
        for packages in (layout.gpu_only, layout.distributed)
    )
    vendored = [evidence for evidence in to_adapt.values() if evidence.role == "vendored"]
    size = f"{counted(lines, 'line')} in the {counted(len(to_adapt), 'file')} to adapt"
    costs = [
        (2, f"GPU-only packages ({_names(gpu_only)})", gpu_only[:1]),
        (1, f"a distributed runtime ({_names(distributed)})", distributed[:1]),
        (1, "a method written into a vendored framework", vendored[:1]),
        (1, size, list(to_adapt.values())[:1] if lines > LARGE_CODE_LINES else []),
    ]
    met = [(points, what) for points, what, evidence in costs if evidence]
    if "packaging" not in signs:
        met.append((1, "no packaging"))
    total = sum(points for points, _ in met)
    verdict = "low" if total <= 1 else "medium" if total <= 3 else "high"
    reason = "; ".join(f"{what} +{points}" for points, what in met) or "installs, and needs no GPU"
    cited = [item for *_, evidence in costs for item in evidence]
    cited = (
        list(dict.fromkeys(cited))
        or [*filter(None, [signs.get("packaging")]), *to_adapt.values(), *signs.values()][:1]
    )
    return Cell(verdict, f"{counted(total, 'point')}: {reason}.", tuple(cited))


def _names(imports: list[Evidence]) -> str:
    return ", ".join(evidence.symbol for evidence in imports[:3])
