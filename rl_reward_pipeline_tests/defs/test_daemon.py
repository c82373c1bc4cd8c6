"""The live daemon, left to itself."""

import json
import os
import signal
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import httpx
import psutil
import pytest

from rl_reward_pipeline.defs.instance import dagster_environment
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.status import status
from rl_reward_pipeline.pipeline.survey import Survey, unreached
from rl_reward_pipeline_tests.defs.live import running_ui, started_ui
from rl_reward_pipeline_tests.defs.simulated import DAYS, Daemon, write_project
from rl_reward_pipeline_tests.projects import (
    open_project,
    record,
    run_stages,
    stored_rows,
    write_log,
)
from rl_reward_pipeline_tests.repositories import PLAIN, commit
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


def instance_of(folder):
    return dg.DagsterInstance.from_config(str(folder / ".rl_reward" / "dagster"))


def launched(instance, job=None):
    """A run that has a process, and its pid."""
    for run in instance.get_runs(dg.RunsFilter(job_name=job)):
        for entry in instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT):
            if pid := entry.dagster_event.engine_event_data.metadata.get("pid"):
                return run, int(pid.value)
    return None


def report_link(instance):
    latest = instance.get_latest_materialization_event(dg.AssetKey("score_report"))
    return latest and latest.asset_materialization.metadata["report"].value


def test_a_killed_run_is_posted_and_done_again_and_its_links_open(tmp_path, webhook, cli):
    url, posts = webhook
    folder, other = tmp_path / "project", tmp_path / "other"
    write_project(folder, f'sensor_seconds = 5\nwebhook = "{url}"')
    run_stages(folder)
    late = record("late", [("ls", "a")], finished_at="2019-03-01T00:00:00Z")
    write_log(folder, [late], "late.jsonl")
    with ExitStack() as stack, open_project(folder) as project:
        with project.store.write():  # so that the run cannot end before it is killed
            ui = stack.enter_context(running_ui(folder))
            instance = stack.enter_context(instance_of(folder))
            killed, pid = wait_for(lambda: launched(instance), "a run's process")
            psutil.Process(pid).kill()
        assert f"Dagster is at {ui.url}" in cli("ui", cwd=folder, expect=2).stderr
        write_project(other)
        refused = cli("ui", "--port", ui.port, cwd=other, expect=2).stderr
        assert "in use by Dagster" in refused and str(folder) in refused

        page = httpx.get(wait_for(lambda: report_link(instance), "the report"), timeout=None)
        assert page.status_code == 200 and "<html" in page.text
        wait_for(lambda: stored_rows(folder)[0].trajectory_id == "late", "the late run's scores")
        assert [run["runId"] for run in ui.runs() if run["status"] == "FAILURE"] == [killed.run_id]
        (post,) = wait_for(lambda: posts, "the webhook")
        assert post["run_id"] == killed.run_id
        assert post["text"].startswith(f"rl-reward: {killed.job_name} failed")


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda one: one.name)
def test_the_server_stopped_in_every_stage_ends_as_an_unbroken_one(tmp_path, ending):
    unbroken, folder = tmp_path / "unbroken", tmp_path / "broken"
    write_project(unbroken)
    run_stages(unbroken)
    file = write_project(folder, "sensor_seconds = 5")
    file.write_text(file.read_text().replace("repositories = []", 'repositories = ["lib"]'))
    commit(folder / "lib", {"a.py": PLAIN})
    dagster_environment(load_config(file))
    # The survey runs beside the reading, so the first stop catches both.
    stops = [("ingest_job", "survey_repository_job"), ("scoring_job",), ("results_job",)]
    with instance_of(folder) as instance:
        for jobs in stops:
            with held(folder, jobs[0]), started_ui(folder) as (process, _):
                for job in jobs:
                    wait_for(partial(launched, instance, job), job)
                os.killpg(process.pid, ending)
                process.wait()
        with started_ui(folder), open_project(folder) as project:
            wait_for(lambda: not status(project).stale_results, "the reports")
            wait_for(lambda: not unreached(project.config), "the survey")
        broken = {run.job_name for run in instance.get_runs() if run.is_failure_or_canceled}
        assert broken >= {job for jobs in stops for job in jobs}
        assert Daemon(file, instance).colours() == ["MATERIALIZED"] * len(DAYS)
    assert stored_rows(folder) == stored_rows(unbroken)


@contextmanager
def held(folder, job):
    """Takes a lock that the job needs, so that it cannot end too soon. Scoring takes none."""
    with open_project(folder) as project, ExitStack() as stack:
        if job == "ingest_job":
            stack.enter_context(project.store.lock("training"))
            stack.enter_context(Survey(project.config)._stage("lib"))
        elif job == "results_job":
            stack.enter_context(project.store.lock("report"))
        yield
