"""The work queue, through the command line."""

import pytest

from rl_reward_pipeline_tests.queues import INSTRUCTIONS, execute, invented_rows, sqlite_queue

CONFIG = f"""
repositories = []

[[sources]]
url = "sqlite:///queue.db"
instruction_root = '{INSTRUCTIONS}'
"""


@pytest.fixture
def queue(tmp_path):
    (tmp_path / "rl_reward.toml").write_text(CONFIG)
    return sqlite_queue(tmp_path, invented_rows())


def test_a_task_is_scored_live_and_its_queue_is_untouched(cli, queue, tmp_path):
    before = (tmp_path / "queue.db").read_bytes()
    rows = cli("task", 9006, "--json", cwd=tmp_path).rows
    assert [row["status"] for row in rows] == ["ok", "ok", "failed", "not_reached"]
    edit, listing, failed, unreached = (row["reward"] for row in rows)
    assert failed < min(edit, listing)
    assert unreached is None
    assert (tmp_path / "queue.db").read_bytes() == before


def test_an_instruction_file_is_scored_in_its_authors_order(cli):
    name = "15_sr_after_write_and_bash.md"
    rows = cli("score", name, "--json", cwd=INSTRUCTIONS).rows
    assert [row["kind"] for row in rows] == ["bash", "file_write", "search_replace"]
    assert {row["trajectory_id"] for row in rows} == {name}


def test_a_run_writes_rewards_back_only_when_asked(cli, queue, tmp_path):
    before = (tmp_path / "queue.db").read_bytes()
    summary = cli("run", "--json", cwd=tmp_path).json
    assert (summary["trajectories"], summary["rejected"]) == (12, 1)
    assert (tmp_path / "queue.db").read_bytes() == before

    section = '[write_back]\nenabled = true\nexploration_table = "jr_exploration_log"\n'
    (tmp_path / "rl_reward.toml").write_text(CONFIG + section)
    assert cli("run", "--json", cwd=tmp_path).json["scored"] == 0
    query = "SELECT verified_outcome FROM jr_step_rewards WHERE task_id = 9006 ORDER BY step_number"
    assert execute(queue.url, query) == [("success",), ("success",), ("failed",), ("skipped",)]
    logged = execute(queue.url, "SELECT task_outcome FROM jr_exploration_log ORDER BY created_at")
    assert logged == [("success",), ("failure",), ("failure",)]
