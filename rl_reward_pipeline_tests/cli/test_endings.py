"""How commands end when their reader leaves, or on Ctrl-C."""

import json
import os
import signal
import subprocess
import sys

import pytest

from rl_reward_pipeline.core.interrupts import raising_interrupts
from rl_reward_pipeline_tests.projects import history, run_stages, write_config, write_log


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_config(folder)
    write_log(folder, history())
    run_stages(folder)
    return folder


@pytest.mark.parametrize(
    "command", ["score logs", "score logs --json", "task t0", "status", "export --format jsonl"]
)
def test_a_closed_pipe_is_no_fault(command, project, warm):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        done = subprocess.run(
            [warm / "rl-reward", *command.split()],
            cwd=project,
            stdout=closed,
            stderr=subprocess.PIPE,
        )
    assert done.returncode == 0
    assert b"Error" not in done.stderr and b"pipe" not in done.stderr


def test_ctrl_c_inside_a_dagster_step_is_one_line(tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, history())
    with subprocess.Popen(
        [sys.executable, "-m", "rl_reward_pipeline", "run"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        next(line for line in running.stderr if line.startswith("Training"))
        running.send_signal(signal.SIGINT)
        said = [line for line in running.stderr if not line.startswith(("Training", "Scoring"))]
    assert (running.returncode, said) == (130, ["Interrupted. What was finished is kept.\n"])


def test_a_ctrl_c_that_a_library_swallows_is_still_raised():
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with pytest.raises(KeyboardInterrupt), raising_interrupts():
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)


def test_score_reads_standard_input(cli, project):
    text = "".join(json.dumps(run) + "\n" for run in history())
    from_file = cli("score", "logs", "--json", cwd=project).rows
    assert from_file and cli("score", "-", "--json", input=text).rows == from_file
    assert "stdin:1" in cli("score", "-", input='{"id": 1}\n', expect=1).stderr
