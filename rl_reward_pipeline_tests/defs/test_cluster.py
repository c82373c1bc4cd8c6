"""A backfill on two Celery workers, with Redis and PostgreSQL."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline_tests.defs.live import COMMAND, running_ui
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)
from rl_reward_pipeline_tests.servers import (
    HOST,
    background,
    free_port,
    listening,
    missing,
    wait_for,
)

WAITING_WRITERS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"


@pytest.fixture
def broker(tmp_path):
    if not shutil.which("redis-server"):
        missing("Redis")
    port = free_port()
    command = ["redis-server", "--bind", HOST, "--port", port, "--save", ""]
    with background(command, cwd=tmp_path, stdout=subprocess.DEVNULL):
        wait_for(lambda: listening(port), "Redis")
        yield f"redis://{HOST}:{port}/0"


def start_worker(stack, folder, name):
    log = stack.enter_context((folder / f"{name}.log").open("w"))
    options = {"cwd": folder, "stdout": log, "stderr": log, "stop_with": signal.SIGKILL}
    return stack.enter_context(background([*COMMAND, "worker"], **options))


def test_two_workers_give_the_rows_of_one_process_though_one_is_killed(
    tmp_path, postgres_url, broker
):
    alone, folder = tmp_path / "alone", tmp_path / "cluster"
    write_config(alone)
    write_log(alone, history(12, days=1))
    run_stages(alone)
    automation = "[automation]\nsensor_seconds = 3600\nshard_steps = 40\nfirst_day = 2025-12-01"
    cluster = f'[cluster]\nbroker = "{broker}"\nlost_worker_seconds = 15'
    write_config(folder, f"{automation}\n{cluster}", postgres_url)
    run_stages(folder)
    database = sa.create_engine(postgres_url, poolclass=sa.NullPool)

    def count(query):
        with database.connect() as connection:
            return connection.exec_driver_sql(query).scalar()

    with ExitStack() as stack, open_project(folder) as project:
        doomed, _ = (start_worker(stack, folder, name) for name in ("first", "second"))
        ui = stack.enter_context(running_ui(folder))
        # Once the sensors have had their one look, nothing but the backfill scores.
        wait_for(lambda: all(run["status"] == "SUCCESS" for run in ui.runs()), "their runs")
        write_log(folder, history(12, days=1))
        ingest(project)
        train(project)
        with project.store.write():  # holds both workers in the middle of a shard
            status = ui.backfill(["2025-12-01"])
            wait_for(lambda: count(WAITING_WRITERS) >= 2, "both workers to be busy with the day")
            os.killpg(doomed.pid, signal.SIGKILL)
        wait_for(lambda: status().startswith("COMPLETED"), "the backfill")
        assert status() == "COMPLETED_SUCCESS"
    assert stored_rows(folder) == stored_rows(alone) != []
