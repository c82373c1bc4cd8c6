"""SIGKILL inside each stage, and two commands at once."""

import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest

from rl_reward_pipeline.defs.lost_runs import UNFINISHED
from rl_reward_pipeline_tests.projects import (
    history,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

# The real command, which kills itself at the n-th function call made inside a stage.
KILLED_RUN = """
import os, signal, sys
from importlib import import_module

stage, calls = sys.argv[2], int(sys.argv[3])
original = getattr(import_module(sys.argv[1]), stage)

def count(frame, event, argument):
    global calls
    calls -= event == "call"
    if calls == 0:
        os.kill(os.getpid(), signal.SIGKILL)

def doomed(*arguments, **options):
    sys.setprofile(count)
    try:
        return original(*arguments, **options)
    finally:
        os.kill(os.getpid(), signal.SIGKILL)

for name, module in list(sys.modules.items()):
    if name.startswith("rl_reward_pipeline.") and getattr(module, stage, None) is original:
        setattr(module, stage, doomed)
sys.argv[1:] = ["run"]
import_module("rl_reward_pipeline.cli.main").main()
"""
STAGES = [
    ("store.migrate", "upgrade", 15_000),
    ("pipeline.ingest", "ingest", 15_000),
    ("pipeline.train", "train", 10_000),
    ("pipeline.score", "score_stale", 30_000),
    ("pipeline.export", "update_exports", 5_000),
]
EXPORTS = '[exports]\nformats = ["jsonl"]'


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_config(folder)
    write_log(folder, history())
    assert run_stages(folder) == 18
    return stored_rows(folder)


def test_after_a_kill_in_every_stage_the_next_run_finishes_alone(cli, warm, tmp_path, undisturbed):
    write_config(tmp_path, EXPORTS)
    write_log(tmp_path, history())
    chance = random.Random(9)
    for module, stage, most_calls in STAGES:
        moment = [f"rl_reward_pipeline.{module}", stage, str(chance.randint(1, most_calls))]
        command = [warm / "python", "-c", KILLED_RUN, *moment]
        killed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert cli("status", "--json", cwd=tmp_path).json["last_run"]["ending"] == "unfinished"

    cli("run", cwd=tmp_path)
    assert stored_rows(tmp_path) == undisturbed
    (table,) = (tmp_path / "exports").glob("*.jsonl")
    assert len(table.read_text().splitlines()) == len(undisturbed)
    with dg.DagsterInstance.from_config(str(tmp_path / ".rl_reward" / "dagster")) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        assert len(instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))) == 4


def test_two_commands_at_once_score_each_run_once(cli, tmp_path, undisturbed):
    write_config(tmp_path)
    write_log(tmp_path, history())
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda _: cli("run", "--json", cwd=tmp_path), range(2)))
    assert sorted(output.json["scored"] for output in outputs) == [0, 18]
    assert stored_rows(tmp_path) == undisturbed
