"""The live daemon, left to itself."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import psutil
import pytest

from rl_reward_pipeline_tests.defs.live import running_ui
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)
from rl_reward_pipeline_tests.servers import HOST, wait_for


@pytest.fixture
def webhook():
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/hook", posts
        server.shutdown()


def kill_a_run(folder):
    """Kills the process of the first run that the daemon launches, and returns that run."""
    with dg.DagsterInstance.from_config(str(folder / ".rl_reward" / "dagster")) as instance:

        def launched():
            for run in instance.get_runs():
                for entry in instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT):
                    if pid := entry.dagster_event.engine_event_data.metadata.get("pid"):
                        return run, int(pid.value)
            return None

        run, pid = wait_for(launched, "a run's process")
        psutil.Process(pid).kill()
        return run


def test_a_late_run_is_scored_without_a_command_even_after_a_killed_run(tmp_path, webhook):
    url, posts = webhook
    write_config(tmp_path, f'[automation]\nsensor_seconds = 5\nwebhook = "{url}"')
    write_log(tmp_path, history())
    run_stages(tmp_path)
    with ExitStack() as stack, open_project(tmp_path) as project:
        with project.store.write():  # so that the run cannot end before it is killed
            ui = stack.enter_context(running_ui(tmp_path))
            killed = kill_a_run(tmp_path)
        (post,) = wait_for(lambda: posts, "the webhook")
        assert post["run_id"] == killed.run_id
        assert post["text"].startswith(f"rl-reward: {killed.job_name} failed")

        late = record("late", [("ls", "a")], finished_at="2019-03-01T00:00:00Z")
        write_log(tmp_path, [late], "late.jsonl")
        wait_for(lambda: stored_rows(tmp_path)[0].trajectory_id == "late", "the late run's scores")
        wait_for((tmp_path / "reports" / "index.html").exists, "the report")
        assert [run["runId"] for run in ui.runs() if run["status"] == "FAILURE"] == [killed.run_id]
