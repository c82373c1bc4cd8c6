import csv
import json
import subprocess
import sys
from collections import Counter

import pytest

from rl_reward_pipeline.example.history import write_example_history


def read_history(folder):
    lines = [line for path in folder.glob("logs/*") for line in path.read_text().splitlines()]
    with (folder / "labels.csv").open() as file:
        return {run["id"]: run for run in map(json.loads, lines)}, list(csv.DictReader(file))


@pytest.fixture
def bundled(tmp_path):
    write_example_history(tmp_path / "bundled")
    return tmp_path / "bundled"


def test_the_example_is_a_few_hundred_runs_under_a_megabyte(bundled):
    runs, _ = read_history(bundled)
    assert len(runs) >= 200
    assert min(Counter(run["task_id"] for run in runs.values()).values()) >= 4
    assert sum(path.stat().st_size for path in bundled.rglob("*.*")) < 1_000_000


def test_every_failed_run_and_no_other_has_one_planted_fault(bundled):
    runs, labels = read_history(bundled)
    faults = [row for row in labels if row["planted_fault"] == "1"]
    failed = [run_id for run_id, run in runs.items() if not run["outcome"]]
    assert sorted(row["trajectory_id"] for row in faults) == sorted(failed)
    assert max(Counter(row["step_index"] for row in faults).values()) < len(faults) / 3


def test_the_script_makes_the_bundled_runs_again(bundled, tmp_path, pytestconfig):
    script = pytestconfig.rootpath / "examples" / "make_history.py"
    subprocess.run([sys.executable, script, "--variants=1", "--output", tmp_path], check=True)
    runs, labels = read_history(bundled)
    again, labels_again = read_history(tmp_path)

    def without_tool_output(run):  # the wording of errors differs between systems
        return {**run, "messages": [m for m in run["messages"] if m["role"] != "tool"]}

    assert len(again) > 40
    assert all(without_tool_output(run) == without_tool_output(runs[i]) for i, run in again.items())
    assert labels_again == [row for row in labels if row["trajectory_id"] in again]
