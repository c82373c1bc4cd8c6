"""Reading a project that may not be written, as on a trainer's mount."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from rl_reward_pipeline.api import Rewards
from rl_reward_pipeline.store.cache import StoreCache
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

# Root may write anywhere, unless it gives that right up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
READER = """
import os, sys
from rl_reward_pipeline.api import Rewards
from rl_reward_pipeline.cli.main import app

assert not os.access(".rl_reward", os.W_OK)
run = sys.argv[1]
for command in (["status"], ["task", run, "--scorer", "at_grpo"], ["export", "--format", "jsonl"]):
    assert not app(command, standalone_mode=False)
with Rewards() as rewards:
    assert rewards.step_rewards(run) and rewards.agent_credit(run) and rewards.model
"""


def read_without_the_right_to_write(folder, run_id):
    paths = [folder, *folder.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        command = [*UNPRIVILEGED, sys.executable, "-c", READER, run_id]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("writer", ["gone", "still open"])
def test_a_sqlite_store_is_read(tmp_path, writer):
    write_config(tmp_path)
    write_log(tmp_path, history())
    with open_project(tmp_path) as project:
        if writer == "still open":  # so that all rows lie in the write-ahead log
            assert project.store and project.current_models() == {}
        run_stages(tmp_path)
        assert (tmp_path / ".rl_reward" / "store.db-wal").exists() == (writer == "still open")
        exported = read_without_the_right_to_write(tmp_path, "t0-0")
    assert [row["reward"] for row in exported] == [row.reward for row in stored_rows(tmp_path)]


def test_a_store_of_an_earlier_format_is_read_and_left_as_it_is(tmp_path):
    released, store = Path(__file__).parent / "store" / "released", tmp_path / ".rl_reward"
    then = [json.loads(line) for line in (released / "0001.jsonl").read_text().splitlines()]
    write_config(tmp_path, "[shaping.reward_penalties]\npenalize_empty_final_answer = true")
    store.mkdir()
    with closing(sqlite3.connect(store / "store.db")) as database:
        database.executescript((released / "0001.sql").read_text(encoding="utf-8"))
    before = (store / "store.db").read_bytes()
    exported = read_without_the_right_to_write(tmp_path, then[0]["trajectory_id"])
    assert [row["reward"] for row in exported] == [row["reward"] for row in then]
    assert (store / "store.db").read_bytes() == before


def test_a_postgresql_role_that_may_only_select_is_enough(tmp_path, postgres_url):
    write_config(tmp_path, store_url=postgres_url)
    write_log(tmp_path, history())
    run_stages(tmp_path)
    with open_project(tmp_path) as project, project.store.write() as connection:
        connection.exec_driver_sql("CREATE ROLE trainer LOGIN PASSWORD 'x'")
        connection.exec_driver_sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO trainer")
    url = sa.make_url(postgres_url).set(username="trainer", password="x")
    config = write_config(tmp_path, store_url=url.render_as_string(hide_password=False))
    with Rewards(config, scorer="at_grpo") as rewards:
        assert "at_grpo" in rewards.step_rewards("t0-0")[0].scores
    with open_project(tmp_path) as project:
        cache = StoreCache(project.store)
        cache.put("t0", {"key": b"answer"})
        assert cache.get(["key"]) == {}
