"""A row that changes between runs."""

import json

import pytest

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.lookup import Lookup
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.write_back import write_back
from rl_reward_pipeline.store.trajectories import load_tasks
from rl_reward_pipeline_tests import projects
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


DEBIT, RECEIPT = "UPDATE accounts SET balance = balance - 40", "INSERT INTO receipts VALUES (40)"
PAYMENT = f"```sql\n{DEBIT}\n```\n\n```sql\n{RECEIPT}\n```\n"
DONE = {"type": "sql", "success": True, "result": 1}
REFUSED = {"type": "sql", "success": False, "error": "no such table"}


def reporting(*entries):
    return f"result = '{json.dumps({'success': False, 'steps_executed': entries})}'"


@pytest.fixture
def payment(tmp_path):
    """A row that debited an account, and then failed."""
    source = sqlite_queue(tmp_path, [row(1, "failed", PAYMENT, [DONE, REFUSED], **FIRST)])
    with open_project(tmp_path, source) as opened:
        yield opened


def advice(project, *changes):
    """Read live, after changes that no run has seen."""
    for change in changes:
        execute(project.config.queue_sources[0].url, f"UPDATE jr_work_queue SET {change}")
    (latest,) = Lookup(project).find("1")
    return latest.trajectory.id, [step.retry for step in latest.rows]


@pytest.mark.parametrize(
    "then", ["result = NULL", "status = 'in_progress'", "status = 'cancelled'"]
)
def test_a_row_that_is_queued_again_keeps_the_advice_of_the_attempt_that_ran(payment, then):
    attempts(payment)
    assert advice(payment) == advice(payment, REQUEUE, then) == ("queue-1-1", ["skip", "retry"])
    assert len(attempts(payment)) == 2
    assert advice(payment) == ("queue-1-1", ["skip", "retry"])


def test_the_advice_outlasts_a_queue_that_is_down(payment, tmp_path):
    attempts(payment, REQUEUE)
    (tmp_path / "queue.db").unlink()
    assert advice(payment) == ("queue-1-1", ["skip", "retry"])


def test_an_attempt_that_no_run_saw_is_known_by_what_it_left(payment):
    assert advice(payment, REQUEUE)[1] == ["skip", "retry"]
    assert advice(payment, "result = NULL, error_message = 'failed'")[1] == ["verify_first"] * 2
    assert advice(payment, "error_message = NULL")[1] == ["retry", "retry"]


def test_an_unseen_attempt_that_got_further_outranks_the_stored_one(payment):
    attempts(payment, reporting(REFUSED))
    assert advice(payment, reporting(DONE, REFUSED), REQUEUE) == ("queue-1-2", ["skip", "retry"])


def test_a_later_failure_does_not_undo_what_an_earlier_attempt_did(payment):
    attempts(payment, REQUEUE, f"{FAIL_AGAIN}, {reporting(REFUSED)}")
    assert advice(payment) == ("queue-1-2", ["verify_first", "retry"])


def test_a_reworded_step_may_have_taken_effect_in_its_old_words(payment):
    reworded = "instruction_content = replace(instruction_content, '- 40', '- 40.0')"
    attempts(payment, f"{REQUEUE}, {reworded}", f"{FAIL_AGAIN}, {reporting(REFUSED)}")
    assert advice(payment)[1][0] == "verify_first"


def test_an_attempt_that_was_broken_off_may_have_done_anything(payment):
    assert len(attempts(payment, REQUEUE, "status = 'in_progress'", REQUEUE)) == 3
    assert advice(payment) == ("queue-1-2", ["verify_first", "verify_first"])


def test_the_write_back_keeps_the_rewards_of_a_row_that_is_pending_again(payment, tmp_path):
    url = payment.config.queue_sources[0].url
    config = f'repositories = []\n[[sources]]\nurl = "{url}"\n[write_back]\nenabled = true\n'
    (tmp_path / "rl_reward.toml").write_text(config)
    for change in ("title = 'Pay'", REQUEUE):
        execute(url, f"UPDATE jr_work_queue SET {change}")
        projects.run_stages(tmp_path)
        with projects.open_project(tmp_path) as project:
            write_back(project)
        query = (
            "SELECT implicit_reward > 0, retry_decision FROM jr_step_rewards ORDER BY step_number"
        )
        assert execute(url, query) == [(True, "skip"), (True, "retry")]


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
