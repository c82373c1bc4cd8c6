"""A row that changes between runs."""

import pytest

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.lookup import Lookup
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.trajectories import load_tasks
from rl_reward_pipeline_tests.queues import GROWING_EDIT, SHELL, execute, row, sqlite_queue

FIRST = {"started_at": "2030-01-01T09:00", "completed_at": "2030-01-01T09:05"}
REQUEUE = "status = 'pending', started_at = NULL, completed_at = NULL"
FAIL_AGAIN = "status = 'failed', started_at = '2030-01-02', completed_at = '2030-01-02'"


def open_project(folder, *sources):
    context = {"file": folder / "rl_reward.toml", "root": folder}
    return Project(Config.model_validate({"sources": sources}, context=context))


def attempts(project, *changes):
    """The task's stored attempts, after an ingest for each change to the first queue."""
    ingest(project)
    for change in changes:
        execute(project.config.queue_sources[0].url, f"UPDATE jr_work_queue SET {change}")
        ingest(project)
    with project.store.read() as connection:
        return load_tasks(connection, ["1"])[0]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "task.md").write_text(GROWING_EDIT + SHELL)
    failed = row(1, "failed", None, instruction_file="task.md", **FIRST)
    source = sqlite_queue(tmp_path, [failed], instruction_root=tmp_path)
    with open_project(tmp_path, source) as opened:
        yield opened


@pytest.mark.parametrize(
    ("changes", "labels"),
    [
        ([REQUEUE], ["failure", "unfinished"]),
        ([REQUEUE, "status = 'in_progress'", FAIL_AGAIN], ["failure", "failure"]),
        ([FAIL_AGAIN], ["failure", "failure"]),
        ([REQUEUE, "status = 'cancelled'"], ["failure", "excluded"]),
        (["error_message = 'manually applied'"], ["excluded"]),
        (["status = 'nonsense'"], ["failure"]),
    ],
)
def test_each_attempt_is_stored_once(project, changes, labels):
    assert [run.label for run in attempts(project, *changes)] == labels


def test_an_unchanged_queue_changes_nothing(project):
    attempts(project, REQUEUE)
    again = ingest(project)
    assert (again.added, again.changed) == (0, 0)


def test_a_file_that_has_gone_does_not_erase_its_steps(project, tmp_path):
    before = attempts(project)
    (tmp_path / "task.md").unlink()
    assert attempts(project) == before
    assert len(before[0].steps) == 2


def test_a_queue_that_is_down_loses_nothing(project, tmp_path):
    before = attempts(project)
    (tmp_path / "queue.db").unlink()
    assert len(ingest(project).unreachable) == 1
    assert attempts(project) == before


def test_a_live_task_is_its_latest_attempt_and_remembers_a_possible_edit(project):
    attempts(project)
    execute(project.config.queue_sources[0].url, f"UPDATE jr_work_queue SET {REQUEUE}")
    (latest,) = Lookup(project).find("1")
    assert latest.trajectory.id == "queue-1-2"
    assert [step.retry for step in latest.rows] == ["verify_first", "retry"]


def test_two_queues_with_one_id_do_not_overwrite_each_other(tmp_path):
    (tmp_path / "other").mkdir()
    first = sqlite_queue(tmp_path, [row(1, "failed", **FIRST)])
    second = sqlite_queue(tmp_path / "other", [row(1, "pending")])
    with open_project(tmp_path, first, second) as project:
        assert [run.label for run in attempts(project, "title = 'x'")] == ["failure", "unfinished"]


def test_a_family_is_read_live_without_its_unreadable_rows(tmp_path):
    rows = [row(1), row(2, parent_task_id=1), row(3, "nonsense", parent_task_id=1), row(4)]
    with open_project(tmp_path, sqlite_queue(tmp_path, rows)) as project:
        family = Lookup(project).family_of(*Lookup(project).find("2"))
    assert [run.trajectory.task_id for run in family] == ["2", "1"]
