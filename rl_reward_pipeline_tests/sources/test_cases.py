"""Invented logs in the shapes that real tools write. `cases/README.md` explains the keys."""

import json
import re
from itertools import permutations
from pathlib import Path

import pytest

from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.config import Config, load_config
from rl_reward_pipeline.pipeline.given_files import read_given
from rl_reward_pipeline_tests.sources.log_builders import Listener

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/expected.json"))


def fits(rows, wanted):
    status, steps = [row.status for row in rows], wanted.get("steps", len(rows))
    if len(rows) not in (steps if isinstance(steps, list) else [steps]):
        return False
    found = {
        "outcome": rows[0].outcome,
        "is_failure": any(row.blame is not None for row in rows),
        "calls": sum(row.kind not in ("message", "prose") for row in rows),
        "agents": len({row.agent for row in rows}),
    }
    return (
        all(found[key] == pytest.approx(wanted[key]) for key in found.keys() & wanted.keys())
        and all(status[index] == "failed" for index in wanted.get("failed", ()))
        and all(status[index] != "failed" for index in wanted.get("not_failed", ()))
        and all(rows[int(index)].retry in safe for index, safe in wanted.get("retry", {}).items())
    )


def test_all_the_cases_are_here():
    assert len(CASES) == 42


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_is_read_as_its_user_would_expect(case, monkeypatch):
    assert_as_expected(case, monkeypatch)


def test_the_public_logs_of_other_tools_are_read_as_expected(shared, monkeypatch):
    folders = [path.parent for path in shared.resolve().glob("samples/more/*/expected.json")]
    assert len(folders) >= 19
    for folder in folders:
        assert_as_expected(folder, monkeypatch)


def assert_as_expected(case, monkeypatch):
    monkeypatch.chdir(case)
    expected, heard = json.loads((case / "expected.json").read_text()), Listener()
    config = load_config() if (case / "rl_reward.toml").exists() else Config()
    given = read_given([Path("logs")], config, heard)
    runs = [run.rows for run in RewardEngine(config).score(given.runs) if run.rows]
    assert given.rejected == []
    assert re.search(expected.get("says", ""), heard.text, re.IGNORECASE)
    if case.name == "outcome-scale-of-100":  # only the user knows the pass mark
        assert re.search(expected["or_says"], "\n".join(heard.warnings), re.IGNORECASE)
        return
    if "tasks" in expected:
        assert len({rows[0].task_id for rows in runs}) == expected["tasks"]
    assert len(runs) == len(expected["runs"])
    assert any(all(map(fits, order, expected["runs"])) for order in permutations(runs))
