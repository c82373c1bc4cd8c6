"""Shaping and exports on a real store."""

import json
import subprocess
import sys

import pytest

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.export import update_exports
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import Shard, score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.shaping.record import SettingsChanged

BASE = """
repositories = []
[[sources]]
path = "logs"
[exports]
formats = ["jsonl", "TRL_stepwise"]
"""
PENALTY = """
[shaping]
full_results = true
[shaping.reward_penalties]
penalize_empty_final_answer = true
penalize_unwanted_tokens = true
token_ids = {unwanted = [2]}
"""


class Heard(Progress):
    def __init__(self):
        self.lines = []
        self.say = self.warn = self.lines.append


def write_log(folder, name, answers, outcome=1):
    records = [
        {
            "id": f"{name}{number}",
            "task_id": f"task{number}",
            "agent": "solver",
            "outcome": outcome,
            "messages": [
                {"role": "user", "content": "Go."},
                {"role": "assistant", "content": text},
            ],
        }
        for number, text in enumerate(answers)
    ]
    (folder / "logs").mkdir(exist_ok=True)
    (folder / "logs" / f"{name}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def open_project(tmp_path):
    write_log(tmp_path, "run", ["42", " ", "7", "8", "9", "10", "11", "12"])
    opened = []

    def configured(more=""):
        (tmp_path / "rl_reward.toml").write_text(BASE + more)
        opened.append(Project(load_config(tmp_path / "rl_reward.toml"), Heard()))
        ingest(opened[-1])
        return opened[-1]

    yield configured
    for project in opened:
        project.store.close()


def test_changed_shaping_names_its_fields_and_rescores(open_project, tmp_path):
    plain = open_project()
    assert (shape_outcomes(plain).shaped_now, score_stale(plain)) == (8, 8)
    assert shape_outcomes(plain).shaped_now == 0

    project = open_project(PENALTY)
    with pytest.raises(SettingsChanged, match=r"penalties\.penalize_empty_final_answer"):
        update_exports(project)
    result = shape_outcomes(project)
    assert "penalties.token_ids.unwanted" in project.progress.lines[0]
    assert "unwanted_token was not evaluated on 8 runs" in project.progress.lines[1]
    assert (result.shaped_now, score_stale(project)) == (8, 8)

    update_exports(project)
    rows = lines_of(tmp_path / "exports" / "steps.jsonl")
    assert [(row["outcome"], row["final_outcome"]) for row in rows[:2]] == [(1, 1), (1, 0)]


def test_metrics_and_full_results_cover_the_runs_with_an_outcome(open_project, tmp_path):
    write_log(tmp_path, "unchecked", [""], outcome=None)
    shape_outcomes(open_project(PENALTY))
    folder = tmp_path / "reports" / "shaping"
    metrics = json.loads((folder / "metrics.json").read_text())["metrics"]
    assert (metrics["empty_final_answer_rate"], metrics["solver/reward/mean"]) == (1 / 8, 7 / 8)
    results = lines_of(folder / "full_results.jsonl")
    assert {row["table"] for row in results} == {"solver/full_result"}
    assert [row["full_result"]["reward"] for row in results] == [1, 0, 1, 1, 1, 1, 1, 1]

    shape_outcomes(open_project())
    assert list(folder.iterdir()) == []


def test_exports_are_written_again_only_when_something_changed(open_project, tmp_path):
    project, table = open_project(), tmp_path / "exports" / "steps.jsonl"
    score_stale(project)
    update_exports(project)
    first = table.stat().st_ino
    assert update_exports(project)[0].rows == 8
    assert table.stat().st_ino == first
    table.unlink()
    update_exports(project)
    assert len(lines_of(table)) == 8

    write_log(tmp_path, "later", ["43"])
    ingest(project)
    assert update_exports(project)[0].rows == 7  # the task with a new attempt waits to be scored
    score_stale(project)
    assert update_exports(project)[0].rows == 9


def test_a_half_rescored_store_is_not_exported(open_project):
    score_stale(open_project())
    project = open_project('[advantage]\nmethod = "rloo"')
    assert 0 < score_stale(project, shard=Shard(0, 2)) < 8
    with pytest.raises(StoreError, match="rescoring"):
        update_exports(project)


def test_the_command_writes_to_a_pipe_a_file_or_a_folder(cli, open_project, tmp_path):
    write_example_history(tmp_path)
    score_stale(open_project())
    assert "verl-sft" in cli("export", "--format", "xml", cwd=tmp_path, expect=2).stderr
    cli("export", "--format", "jsonl", "--output", "all.jsonl", cwd=tmp_path)
    assert cli("export", "--format", "jsonl", cwd=tmp_path).rows == lines_of(tmp_path / "all.jsonl")

    cli("export", "--format", "trl-preference", "--output", "sets/", cwd=tmp_path)
    for side in ("train", "test"):
        pairs = lines_of(tmp_path / "sets" / "trl-preference" / f"{side}.jsonl")
        assert {pair["split"] for pair in pairs} == {side}

    command = [sys.executable, "-m", "rl_reward_pipeline", "export", "--format", "jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as export:
        export.stdout.readline()
        export.stdout.close()
        assert (export.stderr.read(), export.wait()) == (b"", 0)
