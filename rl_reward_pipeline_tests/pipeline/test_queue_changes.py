"""Only the rows that have changed are converted, and no change is missed."""

import os
import random

import pytest
import sqlalchemy as sa

from rl_reward_pipeline.pipeline import queue, queue_changes
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.queue_changes import QueueChanges
from rl_reward_pipeline.pipeline.workers import Workers
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.forget import Selection, forget_runs
from rl_reward_pipeline.store.sources import list_rejections
from rl_reward_pipeline.store.trajectories import load_tasks
from rl_reward_pipeline_tests.pipeline.test_queue_attempts import (
    FAIL_AGAIN,
    FIRST,
    REQUEUE,
    open_project,
)
from rl_reward_pipeline_tests.queues import GROWING_EDIT, PASSED, SHELL, execute, fill, row

ROWS = [
    row(1, "failed", GROWING_EDIT + SHELL, **FIRST),
    row(2, "failed", None, instruction_file="there.md", **FIRST),
    row(3, "failed", None, instruction_file="late.md", **FIRST),
    row(4, text=None),
    row(5, entries=[PASSED], parent_task_id=4),
    row(6, "in_progress", parent_task_id=5),
    row(7, "nonsense"),
]
LETTER = "INSERT INTO jr_failed_tasks_dlq (original_task_id, failure_reason) VALUES (6, 'broke')"


def update(row_id, change):
    return f"UPDATE jr_work_queue SET {change} WHERE id = {row_id}"


def contents(project):
    with project.store.read() as connection:
        return load_tasks(connection, map(str, range(9))), list_rejections(project.store)


class Queue:
    """A project, and a twin of it that converts every row every time."""

    def __init__(self, folder, url, monkeypatch):
        self.folder, self.converted, convert = folder, [], queue.records_of
        (folder / "there.md").write_text(SHELL)
        self.source = fill(url, ROWS, instruction_root=folder)
        self.project, self.twin = (open_project(folder / name, self.source) for name in "ab")

        def noted(inputs, source):
            self.converted.append(inputs.id)
            return convert(inputs, source)

        monkeypatch.setattr(queue, "records_of", noted)

    def read(self, *statements):
        """The ids of the rows that were converted."""
        if statements:
            execute(self.source.url, *statements)
        with self.twin.store.write() as connection:
            connection.execute(sa.delete(schema.documents))
        ingest(self.twin)
        before, has_news = contents(self.project), queue.queue_has_news(self.project, self.source)
        self.converted.clear()
        ingest(self.project)
        assert contents(self.project) == contents(self.twin)
        assert has_news == (bool(self.converted) or contents(self.project) != before)
        return self.converted

    def close(self):
        self.project.store.close()
        self.twin.store.close()


@pytest.fixture
def read_once(tmp_path, store_url, monkeypatch):
    opened = Queue(tmp_path, store_url or f"sqlite:///{tmp_path}/queue.db", monkeypatch)
    assert opened.read() == [1, 2, 3, 4, 5, 6, 7]
    yield opened
    opened.close()


def test_a_change_in_the_database_converts_the_rows_that_it_bears_on(read_once):
    read = read_once.read
    assert read() == []
    assert [one.line for one in list_rejections(read_once.project.store)] == [3, 7]
    assert read(update(1, "title = 'Edited, with no updated_at'")) == [1]
    assert read(update(5, "status = 'failed'")) == [4, 5]
    assert read(update(4, "parent_task_id = 1")) == [1, 4, 5, 6]
    assert read(LETTER) == [6]
    assert read("DELETE FROM jr_failed_tasks_dlq") == [6]
    assert read("DELETE FROM jr_work_queue WHERE id = 6") == [5]
    assert read("DELETE FROM jr_work_queue WHERE id = 7") == []
    assert [one.line for one in list_rejections(read_once.project.store)] == [3]
    assert read("INSERT INTO jr_work_queue (id, status) VALUES (8, 'pending')") == [8]
    assert read() == []


def test_an_instruction_file_is_known_by_its_text(read_once):
    there = read_once.folder / "there.md"
    before = there.stat()
    there.write_text(SHELL.replace("ls", "id"))
    os.utime(there, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read_once.read() == [2]
    (read_once.folder / "late.md").write_text(SHELL)
    assert read_once.read() == [3]
    there.unlink()
    assert read_once.read() == [2]
    assert read_once.read() == []


def test_other_settings_or_another_reader_convert_every_row(read_once, monkeypatch):
    monkeypatch.setattr(queue_changes, "READER_VERSION", -1)
    assert len(read_once.read()) == len(ROWS)
    read_once.close()
    source = read_once.source = read_once.source.model_copy(update={"exclude_ids": (1,)})
    read_once.project, read_once.twin = (open_project(read_once.folder / n, source) for n in "ab")
    assert len(read_once.read()) == len(ROWS)


def test_a_forgotten_task_stays_out(read_once):
    for project in (read_once.project, read_once.twin):
        forget_runs(project.store, Selection(task_ids=frozenset({"1"})), ["ingest"])
    read_once.read()
    assert read_once.read() == []
    assert read_once.read(update(1, "title = 'Back'")) == [1]
    assert [task[0].task_id for task in contents(read_once.project)[0]] == list("23456")


@pytest.mark.parametrize("change", ["status = 'cancelled'", "status = 'nonsense'"])
def test_a_change_that_a_killed_run_stored_and_that_was_taken_back_is_seen(
    read_once, monkeypatch, change
):
    def killed(changes):
        raise KeyboardInterrupt

    execute(read_once.source.url, update(1, change))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(QueueChanges, "remember", killed)
        ingest(read_once.project)
    ingest(read_once.twin)
    assert read_once.read(update(1, "status = 'failed'")) == [1]


def test_any_history_leaves_what_converting_every_row_leaves(tmp_path, monkeypatch):
    opened, rng = Queue(tmp_path, f"sqlite:///{tmp_path}/queue.db", monkeypatch), random.Random(0)
    changes = [
        *(REQUEUE, FAIL_AGAIN, "result = '{'", "result = NULL", "parent_task_id = 2"),
        *(f"status = '{one}'" for one in ("in_progress", "completed", "cancelled", "odd")),
        *("error_message = 'failed'", "instruction_content = instruction_content || '```sh\nrm a'"),
    ]
    for night in range(25):
        assert opened.read(update(rng.randint(1, 3), f"title = '{night}', {rng.choice(changes)}"))
    assert max(map(len, contents(opened.project)[0])) > 1
    opened.close()


def test_workers_convert_rows_as_the_stage_itself_does(read_once, monkeypatch):
    monkeypatch.setattr(queue, "_BATCH_ROWS", 2)
    monkeypatch.setattr(queue, "_WORTH_SPREADING", 3)
    deep = '{"a":' * 600 + "1" + "}" * 600
    execute(read_once.source.url, f"UPDATE jr_work_queue SET {REQUEUE}, result = '{deep}'")
    read_once.project.workers, read_once.twin.workers = Workers(2), Workers(1)
    try:
        ingest(read_once.project)
    finally:
        read_once.project.workers.close()
    assert read_once.converted == [1, 2, 3, 4, 5, 6, 7]  # by the first reading alone
    assert read_once.read() == []
    assert max(map(len, contents(read_once.project)[0])) == 2
