"""Sources that come and go, logs beside a queue, and outputs that would destroy a source."""

import shutil

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.export import export_to
from rl_reward_pipeline.pipeline.forget import forget, would_forget
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.lookup import Lookup
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.status import status
from rl_reward_pipeline.store.forget import Selection
from rl_reward_pipeline.store.schema import trajectories
from rl_reward_pipeline_tests.projects import record, write_config, write_log
from rl_reward_pipeline_tests.queues import PASSED, execute, row, sqlite_queue
from rl_reward_pipeline_tests.sources.log_builders import Listener, write_lines

QUEUE = '[[sources]]\nurl = "sqlite:///queue.db"\ninstruction_root = "tasks"\n'
STEPS = [("ls", "a.csv")]
RUNS = [record("a", STEPS, task_id=3), record("b", STEPS, task_id=4)]


@pytest.fixture
def project(tmp_path):
    """Logs of the tasks 3 and 4, and a queue with the row 3. Nothing has been read."""
    write_log(tmp_path, RUNS)
    write_lines(tmp_path / "grades.csv", "id,outcome")
    sqlite_queue(tmp_path, [row(3, entries=[PASSED])])
    more = f'outcomes = "grades.csv"\n{QUEUE}[evaluation]\nlabels = "labels.csv"'
    with Project(load_config(write_config(tmp_path, more)), Listener()) as project:
        yield project


def tasks_in(project):
    with project.store.read() as connection:
        return {one.id: one.task_id for one in connection.execute(trajectories.select())}


def test_a_folder_that_has_vanished_is_an_outage_and_stops_no_other_source(project, tmp_path):
    ingest(project)
    (tmp_path / "logs").rename(tmp_path / "away")
    assert [line.split(":")[0] for line in status(project).unreachable] == ["Cannot read logs"]
    execute(f"sqlite:///{tmp_path}/queue.db", "UPDATE jr_work_queue SET title = 'New'")
    for changed in (1, 0):
        result = ingest(project)
        assert (len(result.unreachable), result.changed) == (1, changed)
    assert (status(project).trajectories, len(status(project).unreachable)) == (3, 1)
    (tmp_path / "away").rename(tmp_path / "logs")
    result = ingest(project)
    assert (result.unreachable, result.files_read) == ((), 0)


def test_a_folder_that_was_never_there_is_a_mistake(project, tmp_path):
    shutil.rmtree(tmp_path / "logs")
    with pytest.raises(UsageError, match="does not exist"):
        ingest(project)


@pytest.mark.parametrize("path", ["logs", "logs/*.jsonl"])
def test_an_emptied_folder_is_mentioned_and_its_runs_stay(tmp_path, path):
    log, file = write_log(tmp_path, RUNS), write_config(tmp_path)
    file.write_text(file.read_text().replace('"logs"', f'"{path}"'))
    with Project(load_config(file)) as project:
        ingest(project)
        log.unlink()
        assert ingest(project).unreachable == ()
        found = status(project)
    assert found.sources[0].warnings == [f"{path} is empty: it has no log files."]
    assert found.trajectories == 2


def test_run_fails_on_a_vanished_folder_and_status_says_so(cli, project, tmp_path):
    ingest(project)
    shutil.rmtree(tmp_path / "logs")
    (tmp_path / "labels.csv").write_text("trajectory_id,step_index,label\na,0,good\n")
    assert "Cannot read logs" in cli("run", cwd=tmp_path, expect=1).stderr
    found = cli("status", "--json", cwd=tmp_path).json
    assert (found["last_run"]["ending"], found["trajectories"]) == ("failed", 3)


def test_a_line_that_is_being_written_waits_and_is_no_rejection(cli, project, tmp_path):
    log = tmp_path / "logs/runs.jsonl"
    log.write_text(log.read_text()[:-9])
    assert (
        "incomplete last line in logs/runs.jsonl"
        in cli("score", "logs", "--strict", cwd=tmp_path).stderr
    )
    ingest(project)
    found = status(project)
    assert (found.rejected, found.sources[0].waiting) == (0, ["logs/runs.jsonl"])
    write_log(tmp_path, RUNS)
    assert (ingest(project).added, status(project).sources[0].waiting) == (1, [])


def test_status_gives_an_account_of_each_source(project, tmp_path):
    shutil.copy(tmp_path / "logs/runs.jsonl", tmp_path / "logs/runs.jsonl.1")
    ingest(project)
    logs, queue = status(project).sources
    assert (logs.files, logs.formats, logs.steps) == (2, {"native": 2}, 2)
    assert logs.outcomes == {"outcome": 2}
    assert logs.passed_over["copies or earlier versions of a run that is counted once"] == 2
    assert (queue.source, queue.runs, sum(queue.outcomes.values())) == ("sqlite:///queue.db", 1, 1)


def test_a_large_and_a_small_source_each_count_their_own_runs_once(tmp_path, store_url):
    shared, *own = (record(name, STEPS) for name in "abcd")
    for number, runs in enumerate([[shared, own[0]], [shared], [own[1]]]):
        write_log(tmp_path, runs, f"{number}.jsonl")
    write_log(tmp_path / "more", [shared, own[2]])
    file = write_config(tmp_path, '[[sources]]\npath = "more"', store_url)
    with Project(load_config(file)) as project:
        ingest(project)
        assert {one.source: one.runs for one in status(project).sources} == {"logs": 3, "more": 2}


def test_a_logs_task_gives_way_to_the_queue_row_of_its_id(project, tmp_path):
    ingest(project)
    assert tasks_in(project) == {"a": "log:3", "b": "4", "queue-3-1": "3"}
    write_log(tmp_path, reversed(RUNS))
    assert ingest(project).changed == 0
    assert [run.trajectory.id for run in Lookup(project).find("log:3")] == ["a"]
    assert project.progress.warnings == []
    assert [run.trajectory.id for run in Lookup(project).find("3")] == ["queue-3-1"]
    assert "means the queue's row" in project.progress.warnings[0]


def test_a_row_that_comes_later_is_never_mixed_with_the_logs_task(project, tmp_path):
    ingest(project)
    execute(f"sqlite:///{tmp_path}/queue.db", "UPDATE jr_work_queue SET id = 4")
    (live,) = Lookup(project).find("4")
    assert (live.trajectory.id, live.rows[0].advantage) == ("queue-4-1", None)
    with pytest.raises(UsageError, match="log:4"):
        would_forget(project, Selection(task_ids=frozenset({"4"})))
    ingest(project)
    assert (tasks_in(project)["b"], tasks_in(project)["queue-4-1"]) == ("log:4", "4")


@pytest.mark.parametrize(
    ("task", "left"),
    [("3", {"a": "log:3", "b": "4", "c": "log:3"}), ("log:3", {"b": "4", "queue-3-1": "3"})],
)
def test_forgetting_one_of_the_two_leaves_the_other(project, tmp_path, task, left):
    ingest(project)
    selection = Selection(task_ids=frozenset({task}))
    assert would_forget(project, selection) == forget(project, selection).run_ids
    assert len(project.progress.warnings) == (task == "3")
    write_log(tmp_path, [*RUNS, record("c", STEPS, task_id=3)])
    ingest(project)
    assert tasks_in(project) == left


@pytest.mark.parametrize(
    "name",
    [
        *("logs/runs.jsonl", "logs/../logs/runs.jsonl", "link.jsonl", "grades.csv", "labels.csv"),
        *("queue.db", "queue.db-wal", "tasks/a.md", "rl_reward.toml", ".rl_reward/store.db"),
    ],
)
def test_no_export_is_written_over_what_the_project_reads_or_keeps(project, tmp_path, name):
    ingest(project)
    write_lines(tmp_path / "tasks/a.md", "# A task")
    (tmp_path / "link.jsonl").symlink_to("logs/runs.jsonl")
    path = tmp_path / name
    before = path.exists() and path.read_bytes()
    with pytest.raises(UsageError, match="Choose another"):
        export_to(project, "jsonl", None, path, folder=False)
    assert (path.exists() and path.read_bytes()) == before


def test_an_export_may_replace_an_earlier_one_even_among_the_logs(project, tmp_path):
    ingest(project)
    path = tmp_path / "logs/steps.jsonl"
    for _ in range(2):
        assert export_to(project, "jsonl", None, path, folder=False)[0].path == str(path)
    write_log(tmp_path, RUNS, path.name)
    with pytest.raises(UsageError, match="belongs to the source"):
        export_to(project, "jsonl", None, path, folder=False)
