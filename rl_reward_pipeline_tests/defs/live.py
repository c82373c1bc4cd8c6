"""A real `rl-reward ui`, with its daemon, and the GraphQL that its pages send."""

import sys
from contextlib import contextmanager

import httpx

from rl_reward_pipeline_tests.servers import (
    HOST,
    PATIENCE_SECONDS,
    background,
    free_port,
    listening,
    wait_for,
)

COMMAND = [sys.executable, "-m", "rl_reward_pipeline"]


class Ui:
    def __init__(self, port):
        self.port = port
        self.url = f"http://{HOST}:{port}"

    def ask(self, query, **variables):
        request = {"query": query, "variables": variables}
        answer = httpx.post(f"{self.url}/graphql", json=request, timeout=PATIENCE_SECONDS).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def runs(self):
        query = "{ runsOrError { ... on Runs { results { runId jobName status } } } }"
        return self.ask(query)["runsOrError"]["results"]

    def every_sensor_has_looked(self):
        query = """{ found: repositoriesOrError { ... on RepositoryConnection { nodes {
            sensors { sensorState { ticks(limit: 2) { status } } } } } } }"""
        ticks = [
            {tick["status"] for tick in sensor["sensorState"]["ticks"]}
            for repository in self.ask(query)["found"]["nodes"]
            for sensor in repository["sensors"]
        ]
        return ticks and all(statuses & {"SKIPPED", "SUCCESS"} for statuses in ticks)

    def backfill(self, days):
        """Starts a backfill of `step_scores`, and returns a function that gives its status."""
        launch = """mutation($what: LaunchBackfillParams!) {
            launchPartitionBackfill(backfillParams: $what) {
                ... on LaunchBackfillSuccess { backfillId } } }"""
        what = {"partitionNames": days, "assetSelection": [{"path": ["step_scores"]}]}
        backfill_id = self.ask(launch, what=what)["launchPartitionBackfill"]["backfillId"]
        status = """query($id: String!) { found: partitionBackfillOrError(backfillId: $id) {
            ... on PartitionBackfill { status } } }"""
        return lambda: self.ask(status, id=backfill_id)["found"]["status"]


@contextmanager
def started_ui(folder):
    """Yields its process and its `Ui` at once."""
    port, viewer_port = free_port(), free_port()
    command = [*COMMAND, "ui", "--port", port, "--viewer-port", viewer_port]
    with (
        (folder / "ui.log").open("a") as log,
        background(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        yield process, Ui(port)


@contextmanager
def running_ui(folder):
    """Yields once the daemon is at work. A sensor misses what happened before its first look."""
    with started_ui(folder) as (process, ui):
        wait_for(lambda: listening(ui.port) or process.poll() is not None, "the UI")
        assert process.poll() is None, (folder / "ui.log").read_text()
        wait_for(ui.every_sensor_has_looked, "the sensors' first look")
        yield ui
