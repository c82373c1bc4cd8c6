"""A real `rl-reward ui`, with its daemon, and the GraphQL that its pages send."""

import sys
from contextlib import contextmanager

import httpx

from rl_reward_pipeline_tests.servers import HOST, background, free_port, listening, wait_for

COMMAND = [sys.executable, "-m", "rl_reward_pipeline"]


class Ui:
    def __init__(self, port):
        self.url = f"http://{HOST}:{port}"

    def ask(self, query, **variables):
        request = {"query": query, "variables": variables}
        answer = httpx.post(f"{self.url}/graphql", json=request, timeout=120).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def runs(self):
        query = "{ runsOrError { ... on Runs { results { runId jobName status } } } }"
        return self.ask(query)["runsOrError"]["results"]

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
def running_ui(folder):
    port = free_port()
    with (
        (folder / "ui.log").open("w") as log,
        background([*COMMAND, "ui", "--port", port], cwd=folder, stdout=log, stderr=log) as process,
    ):
        wait_for(lambda: listening(port) or process.poll() is not None, "the UI")
        assert process.poll() is None, (folder / "ui.log").read_text()
        yield Ui(port)
