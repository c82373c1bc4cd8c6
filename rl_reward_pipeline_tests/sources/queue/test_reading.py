"""Bad rows, bad databases, and PostgreSQL."""

import socket
from dataclasses import replace

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import DataError, SourceError, UsageError
from rl_reward_pipeline.sources.queue.attempts import place_attempt
from rl_reward_pipeline.sources.queue.conversion import records_of
from rl_reward_pipeline.sources.queue.database import connect
from rl_reward_pipeline.sources.queue.families import Families
from rl_reward_pipeline.sources.queue.inputs import RowInputs
from rl_reward_pipeline.sources.queue.reader import read_queue_task
from rl_reward_pipeline.sources.queue.rows import QueueRow
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.store.encoded_runs import EncodedRun, decode_trajectory
from rl_reward_pipeline_tests.queues import (
    EXPECTED,
    GROWING_EDIT,
    INSTRUCTIONS,
    PASSED,
    SHELL,
    execute,
    fill,
    invented_rows,
    read,
    row,
    sqlite_queue,
)

SECRET = "hunter2hunter2"


def test_a_bad_row_is_reported_and_stops_no_other(tmp_path):
    rows = [row(1, "queued"), row(2, "failed"), row(3, entries=[PASSED]), row(4)]
    source = sqlite_queue(tmp_path, rows)
    execute(
        source.url,
        "UPDATE jr_work_queue SET result = '{\"success\": ' WHERE id = 2",
        "UPDATE jr_work_queue SET title = CAST(x'ff' AS TEXT), started_at = 'soon' WHERE id = 3",
        "UPDATE jr_work_queue SET instruction_content = hex(zeroblob(2000001)) WHERE id = 4",
    )
    runs, rejected = read(source)
    assert {n: run.label for n, run in runs.items()} == {2: "failure", 3: "success", 4: "suspect"}
    causes = {one.line: one.cause for one in rejected}
    assert list(causes) == [1, 2, 3, 4]
    assert 'started_at was left out: the time "soon"' in causes[3]
    assert "'queued' is unknown" in causes[1]
    assert "result is not valid JSON" in causes[2]
    assert "over the limit" in causes[4]
    with pytest.raises(DataError, match=r"Row 1 of .* 'queued' is unknown"):
        read_queue_task(source, 1)
    assert read_queue_task(source, 5) is None


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("task.md", None),
        ("/srv/tasks/task.md", None),
        ("{root}/task.md", None),
        ("gone.md", "is missing"),
        ("../private.md", "is outside"),
        ("/srv/tasks/../private.md", "is outside"),
        ("link.md", "is outside"),
        ("nul\0.md", "is not a path"),
    ],
)
def test_instruction_files_are_read_only_from_under_the_root(tmp_path, written, cause):
    root = tmp_path / "tasks"
    root.mkdir()
    for path in (root / "task.md", tmp_path / "private.md"):
        path.write_text(SHELL)
    (root / "link.md").symlink_to(tmp_path / "private.md")
    rows = [row(text=None, instruction_file=written.format(root=root))]
    source = sqlite_queue(tmp_path, rows, instruction_root=root, install_root="/srv/tasks")
    runs, rejected = read(source)
    assert len(runs[1].steps) == (cause is None)
    assert [cause in one.cause for one in rejected] == ([True] if cause else [])


def test_a_table_of_another_name_needs_only_an_id_and_a_status(tmp_path):
    url = f"sqlite:///{tmp_path}/queue.db"
    execute(
        url,
        'CREATE TABLE "my tasks" ("ID", "Status")',
        """INSERT INTO "my tasks" VALUES ('7', 'failed'), ('seven', 'failed')""",
    )
    runs, rejected = read(QueueSource(url=url, table="my tasks"))
    assert runs[7].label == "failure"
    assert [one.excerpt for one in rejected] == ["seven"]
    with pytest.raises(SourceError, match="it has no table jr_work_queue"):
        read(QueueSource(url=url))


def test_a_relative_file_starts_beside_the_configuration_and_is_never_created(tmp_path):
    source = QueueSource.model_validate({"url": "sqlite:///queue.db"}, context={"root": tmp_path})
    with pytest.raises(SourceError, match="there is no file"):
        read(source)
    assert not list(tmp_path.iterdir())
    sqlite_queue(tmp_path, [row()])
    assert list(read(source)[0]) == [1]
    with pytest.raises(SourceError, match="readonly"), connect(source) as connection:
        connection.exec_driver_sql("DELETE FROM jr_work_queue")


def test_credentials_in_a_row_are_masked(tmp_path):
    leak = f"PGPASSWORD={SECRET} psql"
    entry = {"type": "sql", "success": False, "error": leak, "result": [{"password": SECRET}]}
    leaky = row(1, "failed", f"```sql\n{leak}\n```", [entry], title=leak, error_message=leak)
    runs, _ = read(sqlite_queue(tmp_path, [leaky]))
    assert "psql" in runs[1].error
    assert SECRET not in repr(runs)


def test_a_server_that_is_down_gives_one_line_without_the_password():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}/tasks"
        with pytest.raises(SourceError) as raised:
            read(QueueSource(url=f"postgresql://reader:{SECRET}@{address}?password={SECRET}"))
    assert str(raised.value).startswith(f"Cannot read postgresql://reader@{address}: ")
    assert SECRET not in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("values", "fix"),
    [
        ({"url": f"host=db password={SECRET}"}, "not a database URL"),
        ({"url": f"postgresql://a:b@{SECRET}@db.invalid/x"}, "as %40"),
        ({"url": f"nosuchbase://a:{SECRET}@db.invalid/x"}, "No database driver"),
        ({"url": "sqlite:///queue.db", "password_env": "UNSET_NAME"}, "Set UNSET_NAME"),
    ],
)
def test_a_wrong_setting_names_its_fix(values, fix):
    with pytest.raises(UsageError, match=fix) as raised:
        read(QueueSource(**values))
    assert SECRET not in str(raised.value)


def test_postgresql_reads_as_sqlite_does_for_a_role_that_may_only_select(
    postgres_url, tmp_path, monkeypatch
):
    letters = EXPECTED[-1]["dlq_rows"]
    fill(postgres_url, invented_rows(), letters)
    grant = "GRANT SELECT ON {} TO queue_reader".format
    execute(
        postgres_url, f"CREATE ROLE queue_reader LOGIN PASSWORD '{SECRET}'", grant("jr_work_queue")
    )
    admin = sa.make_url(postgres_url)
    monkeypatch.setenv("QUEUE_PASSWORD", SECRET)
    source = QueueSource(
        url=f"postgresql://queue_reader@{admin.host}:{admin.port}/{admin.database}",
        password_env="QUEUE_PASSWORD",
        table="public.jr_work_queue",
        instruction_root=INSTRUCTIONS,
    )
    runs, rejected = read(source)
    assert runs[9012].label == "unfinished"
    assert "grant SELECT" in rejected[0].cause

    execute(postgres_url, grant("jr_failed_tasks_dlq"))
    runs, _ = read(source)
    local, _ = read(sqlite_queue(tmp_path, invented_rows(), letters, instruction_root=INSTRUCTIONS))
    for row_id, run in local.items():
        attempt = replace(run.queue_attempt, queue=source.name)
        assert runs[row_id] == replace(run, queue_attempt=attempt)
    assert runs.keys() == local.keys()
    assert (runs[9012].label, runs[9012].agent_at_fault) == ("failure", False)


def test_a_postgresql_connection_is_read_only_even_for_its_owner(postgres_url):
    source = fill(postgres_url, [row()])
    with pytest.raises(SourceError, match="read-only"), connect(source) as connection:
        connection.exec_driver_sql("DELETE FROM jr_work_queue")


KEYS = st.sampled_from(
    [
        *("success", "steps_executed", "type", "step", "args", "path", "filepath", "error"),
        *("result", "returncode", "stdout", "verification", "verified", "issues", "match_index"),
        *("files_created", "execution_mode", "artifacts", "teg_parent_id", "blocker_type"),
    ]
)
SCALARS = st.sampled_from([None, True, False, -1, 2**70, float("nan"), "bash", "\0\ud800", "[", ""])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
RESULTS = st.builds(
    lambda rest, entries: rest | {"steps_executed": entries}, OBJECTS, st.lists(OBJECTS, max_size=2)
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(["completed", "failed"]), RESULTS | VALUES, VALUES)
def test_any_result_gives_a_run_that_can_be_stored(status, result, other):
    columns = dict.fromkeys(("parameters", "title", "started_at", "tags", "artifacts"), other)
    values = row(status=status, text=GROWING_EDIT + SHELL, result=result, **columns)
    source = QueueSource(url="sqlite:///queue.db")
    inputs = RowInputs.of(1, values, None, Families({1: values}), source)
    run, *_ = records_of(inputs, source)
    assert inputs.fingerprint() != replace(inputs, root=2).fingerprint()
    assert decode_trajectory(EncodedRun.of(run, "queue").body) == run


@pytest.mark.parametrize(
    "written",
    ["2026-03-25 01:30 PST", "2026-03-25 11:30 UTC+2", 1774431000000, b"2026-03-25 09:30"],
)
def test_a_rows_times_are_read_as_a_logs_are(written):
    read_as = QueueRow.of(1, {"completed_at": written}).completed_at
    assert read_as.isoformat() == "2026-03-25T09:30:00+00:00"


@pytest.mark.parametrize(("zone_unsure", "number"), [(True, 1), (False, 2)])
def test_a_zone_that_format_1_misread_makes_no_new_attempt(tmp_path, zone_unsure, number):
    source = sqlite_queue(tmp_path, [row(1, entries=[PASSED], completed_at="2026-03-25 12:00")])
    stored = read(source)[0][1]
    stored = replace(stored, queue_attempt=replace(stored.queue_attempt, zone_unsure=zone_unsure))
    execute(source.url, "UPDATE jr_work_queue SET completed_at = '2026-03-25 12:00 PST'")
    placed = place_attempt(read(source)[0][1], [stored])
    assert (placed.id, placed.finished_at.hour) == (f"queue-1-{number}", 20)
