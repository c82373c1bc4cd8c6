import random
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.pipeline.forget import forget
from rl_reward_pipeline.pipeline.reply_cache import ReplyCache
from rl_reward_pipeline.store.cache import StoreCache
from rl_reward_pipeline.store.forget import Selection
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

LATER = [
    record("t1-9", [("ls", "a")], task_id="t1", finished_at="2025-12-03T10:00:00Z"),
    record("old", [("ls", "a")], finished_at="2020-01-01T10:00:00Z"),
]


@pytest.fixture
def folder(tmp_path, store_url):
    write_config(tmp_path / "all", store_url=store_url)
    write_log(tmp_path / "all", history())
    run_stages(tmp_path / "all")
    return tmp_path / "all"


@pytest.mark.parametrize(
    ("selection", "goes"),
    [
        (Selection(run_ids=frozenset({"t0-1"})), lambda run: run["id"] == "t0-1"),
        (Selection(task_ids=frozenset({"t1"})), lambda run: run["task_id"] == "t1"),
        (Selection(before=date(2025, 12, 2)), lambda run: run["finished_at"] < "2025-12-02"),
    ],
    ids=["run", "task", "before"],
)
def test_the_store_is_as_if_the_forgotten_had_never_been_logged(folder, selection, goes):
    with open_project(folder) as project:
        gone = sorted(run["id"] for run in history() if goes(run))
        assert forget(project, selection).run_ids == gone
        assert forget(project, selection).run_ids == []
    write_log(folder, [*history(), *LATER])
    run_stages(folder)
    clean = folder.with_name("clean")
    write_config(clean)
    write_log(clean, [run for run in (*history(), *LATER) if not goes(run)])
    run_stages(clean)
    assert stored_rows(folder) == stored_rows(clean)


def test_a_tasks_cached_answers_go_with_it(folder):
    with open_project(folder) as project:
        cache = StoreCache(project.store)
        cache.put("t0", {"a": b"about t0"})
        cache.put("t1", {"b": b"about t1"})
        forget(project, Selection(task_ids=frozenset({"t0"})))
        assert cache.get(["a", "b"]) == {"b": b"about t1"}


def test_an_unknown_id_removes_nothing(folder):
    before = stored_rows(folder)
    with open_project(folder) as project, pytest.raises(UsageError, match="'t0-77'"):
        forget(project, Selection(run_ids=frozenset({"t0-1", "t0-77"})))
    assert stored_rows(folder) == before


def test_answers_that_were_cached_under_another_task_leave_no_trace(folder):
    with open_project(folder) as project:
        StoreCache(project.store).put("its former task", {"a": b"about-the-run"})
        with closing(ReplyCache(project, for_stored_runs=False)) as beside:
            beside.put("its task as a given file", {"b": b"about-the-run"})
        forget(project, Selection(run_ids=frozenset({"t0-1"})))
        project.store.compact()
        assert StoreCache(project.store).get(["a"]) == {}
    files = [file for file in (folder / ".rl_reward").rglob("*") if file.is_file()]
    assert "replies.db" in {file.name for file in files}
    assert not any(b"about-the-run" in file.read_bytes() for file in files)


def test_the_text_leaves_the_file_before_anything_is_made_anew(tmp_path):
    """That may take long, and be interrupted."""
    write_config(tmp_path)
    words = " ".join(map(str, random.Random(0).choices(range(1000), k=20_000)))
    write_log(tmp_path, [*history(), record("long", [("cat words", words)])])
    run_stages(tmp_path)
    file = tmp_path / ".rl_reward" / "store.db"
    with closing(sqlite3.connect(file)) as database:
        query = "SELECT body FROM trajectory_bodies WHERE trajectory_id = 'long'"
        ((body,),) = database.execute(query)
    parts = [body[start : start + 50] for start in range(1000, len(body) - 50, 1000)]
    assert any(part in file.read_bytes() for part in parts)
    with open_project(tmp_path) as project:
        forget(project, Selection(run_ids=frozenset({"long"})))
    assert not any(part in file.read_bytes() for part in parts)


def test_what_a_killed_writer_left_goes_too(tmp_path):
    write_config(tmp_path, '[exports]\nformats = ["jsonl"]')
    write_log(tmp_path, history())
    run_stages(tmp_path)
    names = ["exports/.steps.jsonl.0123abcd.partial", "reports/.index.html.0123abcd.partial"]
    for name in [*names, "exports/.mine.partial"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("t0-1")
    with open_project(tmp_path) as project:
        forget(project, Selection(run_ids=frozenset({"t0-1"})))
    assert [file.name for file in tmp_path.rglob("*.partial")] == [".mine.partial"]
