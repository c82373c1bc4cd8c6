"""The matrix's last two rows, from stated signs."""

import re
from collections.abc import Iterable

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.survey.findings import AdaptableCode, Cell, Evidence
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Layout

_LICENCE_FILE = r"^(licen[sc]e|copying)[^/]*$"
# For each sign, the paths to look in and what must be written there.
_SIGNS = {
    "tests": (r"\.py$", r"^[ \t]*(?:async )?def (test\w*)"),
    "CI": (
        r"^(\.github/workflows/|\.circleci/|\.buildkite/|\.?(gitlab-ci|travis|azure-pipelines)|\.ci/|jenkinsfile)",
        r"^[^#\n]*?\b(pytest|unittest|tox|nox|ruff|flake8|mypy|pre-commit|tests?)\b",
    ),
    "packaging": (
        r"^([^/]+/)?(pyproject\.toml|setup\.py|setup\.cfg)$",
        r"^(?:\[|[ \t]*(?:setuptools\.)?)(project(?=\])|tool\.poetry|metadata(?=\])|setup(?=\())",
    ),
    "a licence": (_LICENCE_FILE, r"\b(licen[sc]e|copyright|permission|redistribution|\AMIT)\b"),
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
    signs = {}
    for sign, (where, what) in _SIGNS.items():
        roles = ("test",) if sign == "tests" else ("own",)
        paths = [
            path
            for path in sorted(index.snapshot.texts, key=lambda path: path.count("/"))
            if index.roles[path] in roles and re.search(where, path, re.IGNORECASE)
        ]
        found = (index.snapshot.find(path, what, f"has {sign}") for path in paths)
        if evidence := next(filter(None, found), None):
            signs[sign] = evidence
    return signs


def licence_name(index: CodeIndex, signs: dict[str, Evidence]) -> str | None:
    if "a licence" not in signs:
        return None
    text = index.snapshot.texts[signs["a licence"].file][:2000]
    return next(
        (name for name, mark in _LICENCES.items() if re.search(mark, text)), "its own terms"
    )


def readiness(signs: dict[str, Evidence]) -> Cell:
    """Yes with all four signs, partial with two or three."""
    missing = [sign for sign in _SIGNS if sign not in signs]
    verdict = "yes" if not missing else "partial" if len(signs) >= 2 else "no"
    has = f"Has {', '.join(signs)}. " if signs else ""
    lacks = f"Not found: {', '.join(missing)}." if missing else ""
    return Cell(verdict, (has + lacks).strip(), tuple(signs.values()))


def effort(
    index: CodeIndex, layout: Layout, signs: dict[str, Evidence], code: Iterable[AdaptableCode]
) -> Cell:
    """Low up to one point, medium up to three, then high."""
    to_adapt = {item.evidence.file: item.evidence for item in code}
    lines = sum(len(index.snapshot.lines(path)) for path in to_adapt if path.endswith(".py"))
    gpu_only, distributed = index.imported(layout.gpu_only), index.imported(layout.distributed)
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
    cited = list(dict.fromkeys(cited)) or [*to_adapt.values(), *signs.values()][:1]
    return Cell(verdict, f"{counted(total, 'point')}: {reason}.", tuple(cited))


def _names(imports: list[Evidence]) -> str:
    return ", ".join(evidence.symbol for evidence in imports[:3])
