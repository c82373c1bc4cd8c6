import sys
from pathlib import Path

import pytest

from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.models import SMALL_MODEL, small_model
from rl_reward_pipeline_tests.projects import record, write_config
from rl_reward_pipeline_tests.servers import HOST, background, free_port, listening, wait_for


@pytest.fixture
def transformers_serve():
    pytest.importorskip("fastapi", reason="`transformers serve` needs fastapi")
    model = small_model()
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", model]
    with background([*command, "--host", HOST, "--port", port, "--dtype", "float32"]) as process:
        wait_for(lambda: listening(port) or process.poll() is not None, "transformers serve")
        yield f"http://{HOST}:{port}/v1"


@pytest.mark.slow
def test_a_real_small_model_answers_through_a_real_server(transformers_serve, judge):
    steps = [shell_step("mkdir build"), shell_step("mkae", "command not found", failed=True)]
    run = make_run("r", steps, outcome=0, prompt="Build the project.")
    options = {"model": SMALL_MODEL, "reply_tokens": 200, "timeout_seconds": 600}
    scores = judge([run], base_url=transformers_serve, **options)["r"]
    assert all(score.scaled is not None for score in scores), scores[0].reason
    assert "mkdir" in scores[0].reason


@pytest.mark.slow
def test_a_real_small_models_diagnosis_is_checked(transformers_serve, tmp_path):
    """It is too small for the job, so either outcome may come, but never an unchecked one."""
    server = f'base_url = "{transformers_serve}"\nmodel = "{SMALL_MODEL}"\nreply_tokens = 200'
    run = record("r", [("mkdir build", ""), ("mkae", "mkae: command not found")], outcome=0)
    (found,) = RewardModel(write_config(tmp_path, f"[diagnosis]\n{server}")).diagnose([run])
    assert found.evidence in str(run)
    assert found.by == SMALL_MODEL or found.note.startswith("kept, as the model")
