"""Worker processes share out tasks as they come, so a row may depend on its own task alone."""

import os
import subprocess
import sys
from importlib.resources import files

import pytest

LOGS = str(files("rl_reward_pipeline.example") / "logs")
PROGRAM = """
import sys
from rl_reward_pipeline.api import read_runs
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.settings import ModelSettings

runs = read_runs(sys.argv[1])
engine = RewardEngine(ModelSettings(scorers={"hindsight": {"min_tasks": 5}})).fit(runs)
tasks = group_tasks(runs)
if sys.argv[2] == "together":
    scored = engine.score_tasks(tasks)
else:
    scored = [engine.score_tasks([task])[0] for task in reversed(tasks)][::-1]
print(*{name.partition(".")[0] for name in sys.modules})
print(engine.model("hindsight").summary, *engine.models.values())
for run in (run for task in scored for run in task.runs):
    print(run.rows, run.diagnosis, run.advantage_reason)
"""


def printed(batches, seed, threads):
    env = os.environ | {"PYTHONHASHSEED": seed, "OPENBLAS_NUM_THREADS": threads, "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", PROGRAM, LOGS, batches]
    return subprocess.check_output(command, env=env, encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def together():
    return printed("together", seed="1", threads="2")


def test_rows_are_the_same_in_any_batch_order_and_process(together):
    assert len(together) > 100
    assert printed("one by one", seed="2", threads="1")[1:] == together[1:]


def test_the_default_scorers_learn_and_score_without_heavy_libraries(together):
    loaded, models, *_ = together
    assert models.startswith("weights adapted")
    assert set(loaded.split()) & {"numpy", "torch", "sklearn", "scipy", "pandas"} == {"numpy"}
