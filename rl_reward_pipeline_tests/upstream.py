"""Inputs and outputs recorded from the upstream implementations, as test parameters."""

import json
from pathlib import Path

import pytest


def recorded(vector):
    """A vector file's cases, by name."""
    text = (Path(__file__).parent / "vectors" / f"{vector}.json").read_text(encoding="utf-8")
    return {case["name"]: case for case in json.loads(text)["cases"]}


def sound_cases(vector, where=lambda case: True):
    """Runs a test with `given` and `expected` for each case that is no upstream defect."""
    cases = [
        pytest.param(case["input"], case["output"], id=name)
        for name, case in recorded(vector).items()
        if "upstream_defect" not in case and where(case)
    ]
    assert cases
    return pytest.mark.parametrize(("given", "expected"), cases)


def close_to(expected):
    return pytest.approx(expected, abs=1e-4)
