"""Diagnoses as the commands, the store and the Python API give them."""

import json

import msgspec
import pytest

from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline_tests.projects import (
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)

SECRET = "s3cr3t-hunter2"
EDIT = (f"PGPASSWORD={SECRET} sed -i s/a/b/ main.py", "")
RECORDS = [
    record("edited", [("cat main.py", "a"), EDIT], outcome=0),
    record("looked", [(f"cat part{n}", f"text {n}") for n in range(5)], outcome=0),
    *(record(f"passed{n}", [("ls", "a")], outcome=1) for n in range(20)),
]
FIELDS = "trajectory_id task_id step confidence candidates sure kind cause evidence fix by"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_config(folder)
    write_log(folder, RECORDS)
    run_stages(folder)
    return folder


def lines(output):
    return [json.loads(line) for line in output.stdout.splitlines()]


def test_files_the_store_and_the_api_give_the_same_diagnoses(cli, folder):
    given = lines(cli("diagnose", "logs", "--json", cwd=folder))
    assert [set(FIELDS.split()) - set(one) for one in given] == [set(), set()]
    assert lines(cli("diagnose", "--json", cwd=folder)) == given
    found = RewardModel().diagnose(RECORDS)
    assert json.loads(msgspec.json.encode(found)) == [*given, *[None] * 20]
    assert "sed -i s/a/b/ main.py" in given[0]["evidence"]
    assert SECRET not in str(given)


def test_score_prints_the_kinds_first_and_not_every_run(cli, folder):
    output = cli("score", "logs", cwd=folder).stdout
    assert output.index("Delivered a wrong result") < output.index("Mean reward")
    assert "22 runs" in output
    assert output.count("passed") < 20
    assert "unclear: step 0" in output


def test_an_unclear_cause_is_shown_with_its_candidates(cli, folder):
    output = cli("task", "looked", cwd=folder).stdout
    assert "The cause is unclear. Candidates: step 0" in output
    assert "Likely broke" not in output


def test_evaluate_measures_the_blame_against_cause_labels(cli, folder, tmp_path):
    labels = tmp_path / "labels.csv"
    rows = ["trajectory_id,step_index,label", "edited,1,cause", "looked,4,cause", "passed0,0,cause"]
    labels.write_text("\n".join(rows))
    found = cli("evaluate", "logs", "--labels", labels, "--json", cwd=folder).json
    assert (found["causes"]["top_step"]["value"], found["causes"]["top_step"]["count"]) == (0.5, 2)
    assert found["causes"]["rules"]["the first step"] == 0
    assert found["labels"]["cause"] == 3
    assert any("causes of 1 run that did not fail" in note for note in found["notes"])


def test_failed_runs_that_wait_for_scoring_are_not_denied(cli, tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, RECORDS)
    with open_project(tmp_path) as project:
        ingest(project)
    (line,) = cli("diagnose", cwd=tmp_path).stderr.splitlines()
    assert "Left out 2 failed runs" in line
