"""The script that is written beside the report, run as its user would."""

import ast
import subprocess

import pytest

from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline.pipeline.survey import Survey, write_report
from rl_reward_pipeline.survey.documents.writer import REPORT, SCRIPT, prototype_script
from rl_reward_pipeline_tests.llm.fake_server import refusal
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    run_stages,
    write_config,
    write_log,
)

QUEUE = '[[sources]]\nurl = "sqlite:///queue.db"\ninstruction_root = "tasks"\n'


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's \"é\" {{ 1 }} '''"
    write_log(folder, history(tasks=1))
    write_example_queue(folder)
    (folder / SCRIPT).write_text(prototype_script(write_config(folder, QUEUE)))
    return folder


@pytest.fixture
def script(folder, warm):
    def run(*arguments):
        start = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0], None, '__main__')"
        command = [warm / "python", "-c", start, folder / SCRIPT, *arguments]
        return subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)

    return run


def report_of(folder):
    with open_project(folder) as project:
        survey = Survey(project.config)
        write_report(survey, folder / "reports", project, beside_score_report=False)
    return (folder / "reports" / REPORT).read_text()


def test_the_report_shows_what_the_written_script_printed_and_runs_it_once(folder, monkeypatch):
    run_stages(folder)
    shown = report_of(folder).partition(f"$ python {SCRIPT} 3\n")[2].partition("```")[0]
    assert "No language model is configured" in shown and shown.count("    reward ") == 4
    assert "Step 2: bash (failed)" in shown
    monkeypatch.delattr(subprocess, "run")
    assert shown in report_of(folder)


def test_it_asks_the_configured_model_and_holds_no_key(folder, script, server, monkeypatch):
    monkeypatch.setenv("OUR_KEY", "k3y-of-the-server")
    judge = f'base_url = "{server.url}"\nmodel = "test"\nretries = 0\napi_key_env = "OUR_KEY"'
    config = write_config(folder, f"{QUEUE}[scorers.judge]\n{judge}")
    done = script("3")
    assert "The language model test gave" in done.stdout and done.stdout.count("reward 0.75") == 3
    assert "k3y" not in prototype_script(config) and server.url not in prototype_script(config)
    server.answer = lambda request: refusal(503)
    done = script("1")
    assert done.returncode and "test scored no step" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "Give one id"), (["999"], "999"), (["5"], "no steps")]
)
def test_a_wrong_id_is_one_line(script, arguments, cause):
    done = script(*arguments)
    assert done.returncode and cause in done.stderr and done.stderr.count("\n") == 1


def test_a_queue_that_is_down_is_one_line_even_for_a_stored_task(folder, script):
    run_stages(folder)
    (folder / "queue.db").unlink()
    done = script("3")
    assert done.returncode and "queue.db" in done.stderr and done.stderr.count("\n") == 1
    assert "The script was not tried: " in report_of(folder)


def test_with_no_queue_it_is_not_tried_and_takes_a_stored_runs_id(folder, script):
    write_config(folder)
    run_stages(folder)
    assert "was not tried: no queue is configured. It also takes a stored run's" in report_of(
        folder
    )
    assert script("t0-1").stdout.count("    reward ") == 3


def test_a_path_stays_data_and_only_the_public_api_is_imported(tmp_path):
    path = tmp_path / "'\nimport os  # \\\udc80"
    tree = ast.parse(prototype_script(path).encode())
    (config,) = (node.value.value for node in tree.body if isinstance(node, ast.Assign))
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert config == str(path) and modules == ["rl_reward_pipeline.api"]
