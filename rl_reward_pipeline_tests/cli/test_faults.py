"""A dead worker, Ctrl-C and a full disk: one line, no process left, and the same rows next time."""

import os
import subprocess

import pytest

from rl_reward_pipeline_tests.projects import (
    history,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

# The real command, with all its work spread. The fault comes as a worker is handed a stage's job.
DISTURBED_RUN = """
import os, signal, sys
from rl_reward_pipeline.cli.main import main
from rl_reward_pipeline.pipeline import report, scanning, score
from rl_reward_pipeline.pipeline.workers import Workers

fault, stage = sys.argv[1:]
{"reading": scanning, "scoring": score, "drawing": report}[stage].WORTH_SPREADING = -1
talk = Workers._talk

def disturbed(self, connection, *message):
    Workers._talk = talk
    print(*(process.pid for process in self._started.values()), flush=True)
    if fault == "worker":
        self._started[connection].kill()
    else:
        os.killpg(0, signal.SIGINT)
    return talk(self, connection, *message)

Workers._talk = disturbed
if os.getpgrp() != os.getpid():
    os.setpgrp()
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = ["run"]
main()
"""
# The real command. Once a step has begun, Dagster's files cannot grow.
CRAMPED_RUN = """
import sys
import sqlalchemy as sa
from rl_reward_pipeline.cli.main import main
from rl_reward_pipeline.defs import history

def cramp(connection):
    if "dagster" in connection.engine.url.database:
        connection.connection.execute("PRAGMA max_page_count = 1")

def ingest(project, read=history.ingest):
    sa.event.listen(sa.Engine, "engine_connect", cramp)
    return read(project)

history.ingest = ingest
sys.argv[1:] = ["run"]
main()
"""
PROGRESS = ("Reading", "Training", "logs:", "Scoring", "Writing")


def make_project(folder):
    write_config(folder, "[automation]\nprocesses = 2")
    write_log(folder, history())
    return folder


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("undisturbed"))
    run_stages(folder)
    return stored_rows(folder)


def ending(warm, folder, *script):
    """The exit code, the one line that is not progress, and the standard output."""
    command = [warm / "python", "-c", *script]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    said = [line for line in done.stderr.splitlines() if not line.startswith(PROGRESS)]
    assert len(said) == 1, done.stderr
    return done.returncode, said[0], done.stdout


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [("worker", 1, "Error: A worker process was ended by signal 9."), ("ctrl-c", 130, "Interrupt")],
    ids=["a dead worker", "Ctrl-C"],
)
def test_a_fault_among_the_workers(cli, warm, tmp_path, undisturbed, fault, code, words):
    make_project(tmp_path)
    for stage in ("reading", "scoring", "drawing"):
        found, line, workers = ending(warm, tmp_path, DISTURBED_RUN, fault, stage)
        assert found == code and line.startswith(words)
        assert len(workers.split()) == 2
        for pid in workers.split():
            with pytest.raises(ProcessLookupError):
                os.kill(int(pid), 0)
    assert cli("run", "--json", cwd=tmp_path).json["scored"] == 0
    assert stored_rows(tmp_path) == undisturbed
    assert (tmp_path / "reports" / "index.html").exists()


def test_a_full_disk_under_dagster(cli, warm, tmp_path, undisturbed):
    code, line, _ = ending(warm, make_project(tmp_path), CRAMPED_RUN)
    assert code == 1 and line.startswith("Error: Dagster's history") and "disk is full" in line
    assert cli("status", "--json", cwd=tmp_path).json["last_run"]["ending"] == "failed"
    assert cli("run", "--json", cwd=tmp_path).json["added"] == 0
    assert stored_rows(tmp_path) == undisturbed


def test_a_damaged_file_of_dagsters_is_one_line(cli, tmp_path):
    file = make_project(tmp_path) / ".rl_reward/dagster/history/runs.db"
    file.parent.mkdir(parents=True)
    file.write_text("not a database" * 100)
    (line,) = cli("run", cwd=tmp_path, expect=1).stderr.splitlines()
    assert line.startswith("Error: Dagster's history") and "not a database" in line


def test_a_folder_that_dagster_would_misread_is_refused(cli, tmp_path):
    folder = make_project(tmp_path / "why?")
    (line,) = cli("run", cwd=folder, expect=2).stderr.splitlines()
    assert "Rename the folder" in line
    assert list(tmp_path.iterdir()) == [folder]
