import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.scorers.language_model.models import SMALL_MODEL, small_model


@pytest.fixture
def transformers_serve(tmp_path):
    pytest.importorskip("fastapi", reason="`transformers serve` needs fastapi")
    model = small_model()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    log = tmp_path / "serve.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            deadline = time.monotonic() + 600
            while not _is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_real_small_model_answers_through_a_real_server(transformers_serve, judge):
    steps = [shell_step("mkdir build"), shell_step("mkae", "command not found", failed=True)]
    run = make_run("r", steps, outcome=0, prompt="Build the project.")
    options = {"model": SMALL_MODEL, "reply_tokens": 200, "timeout_seconds": 600}
    scores = judge([run], base_url=transformers_serve, **options)["r"]
    assert all(score.scaled is not None for score in scores), scores[0].reason
    assert "mkdir" in scores[0].reason
