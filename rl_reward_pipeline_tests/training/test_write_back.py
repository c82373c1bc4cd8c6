import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.trajectory import StepRow
from rl_reward_pipeline.model.exploration import ExplorationEntry
from rl_reward_pipeline.training.settings import WriteBackSettings
from rl_reward_pipeline.training.write_back import write_rewards
from rl_reward_pipeline_tests.queues import execute, fill, row

COMMON = (
    "task_id INTEGER NOT NULL, step_number INTEGER NOT NULL, step_type VARCHAR(30), "
    "target_file VARCHAR(500), created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP"
)
REWARDS = "implicit_reward REAL, verified_outcome VARCHAR(20), retry_decision VARCHAR(20)"
CHECKPOINTS = (
    "step_content_hash VARCHAR(64), execution_result VARCHAR(20), execution_time_ms INTEGER, "
    "error_detail TEXT, updated_at TIMESTAMP"
)
WRITTEN = (
    "SELECT task_id, step_number, step_type, length(target_file), implicit_reward, "
    "verified_outcome, retry_decision FROM rewards ORDER BY 1, 2"
)
EVERYTHING = "SELECT * FROM rewards ORDER BY 1, 2"


def step(index, kind, target, status, reward, retry):
    fields = dict.fromkeys(StepRow.__slots__)
    given = {"kind": kind, "target": target, "status": status, "reward": reward, "retry": retry}
    return StepRow(**fields | given | {"step_index": index})


STEPS = [
    step(0, "file_write", "/x'); --" * 100, "ok", 0.912345, "skip"),
    step(1, "bash", None, "failed", 0.1, "retry"),
    step(2, "sql", None, "not_reached", None, "retry"),
]
EXPECTED = [
    (1, 0, "file", 500, pytest.approx(0.9123), "success", "skip"),
    (1, 1, "bash", None, pytest.approx(0.1), "failed", "retry"),
    (1, 2, "sql", None, None, "skipped", "retry"),
]
BONUS = ExplorationEntry("Jr.", "bash", 0.5, 0.05, "success", datetime(2030, 1, 1, 9, tzinfo=UTC))


@pytest.fixture(params=["sqlite", "postgresql"])
def source(request, tmp_path):
    if request.param == "sqlite":
        return fill(f"sqlite:///{tmp_path}/queue.db", [row()])
    return fill(request.getfixturevalue("postgres_url"), [row()])


def create(source, *columns):
    listed = ", ".join([COMMON, *columns, "UNIQUE (task_id, step_number)"])
    execute(source.url, f"CREATE TABLE rewards ({listed})")


def write(source, steps=STEPS, bonuses=(), **settings):
    settings = WriteBackSettings(enabled=True, table="rewards", **settings)
    return write_rewards(source, settings, {1: steps}, bonuses)


@pytest.mark.parametrize(
    "columns",
    [(REWARDS, "FOREIGN KEY (task_id) REFERENCES jr_work_queue (id)"), (REWARDS, CHECKPOINTS)],
    ids=["rewards", "rewards and checkpoints"],
)
def test_writing_twice_changes_nothing(source, columns):
    create(source, *columns)
    assert write(source).inserted == 3
    assert execute(source.url, WRITTEN) == EXPECTED
    before, again = execute(source.url, EVERYTHING), write(source)
    assert (again.inserted, again.updated, execute(source.url, EVERYTHING)) == (0, 0, before)


@pytest.mark.parametrize(("exists", "start"), [(True, "ALTER TABLE"), (False, "CREATE TABLE")])
def test_the_sql_that_a_table_needs_is_given_and_not_run(source, exists, start):
    if exists:
        create(source, CHECKPOINTS)
    needed = write(source).needed_sql
    assert needed.startswith(f"{start} rewards")
    assert needed in write(source, dry_run=True).describe()
    execute(source.url, *needed.split(";")[:-1])
    write(source)
    assert execute(source.url, WRITTEN) == EXPECTED


def test_the_executors_own_columns_are_left_alone(source):
    create(source, REWARDS, CHECKPOINTS)
    columns = "task_id, step_number, step_type, execution_result"
    execute(source.url, f"INSERT INTO rewards ({columns}) VALUES (1, 1, 'shell', 'failed')")
    assert write(source).updated == 1
    found = execute(source.url, f"SELECT {columns}, retry_decision FROM rewards ORDER BY 2")
    assert [values[2:] for values in found] == [
        ("file", None, "skip"),
        ("shell", "failed", "retry"),
        ("sql", None, "retry"),
    ]


def test_a_later_attempt_replaces_the_advice_and_leaves_none_stale(source):
    create(source, REWARDS)
    write(source)
    assert write(source, [replace(STEPS[0], status="not_reached", retry="retry")]).updated == 3
    assert [found[5:] for found in execute(source.url, WRITTEN)] == [
        ("skipped", "retry"),
        (None, None),
        (None, None),
    ]


def test_a_dry_run_counts_and_writes_nothing(source):
    create(source, REWARDS)
    assert write(source, dry_run=True).describe().startswith("Dry run: would write 3 new rows")
    assert execute(source.url, WRITTEN) == []


def test_a_failure_part_way_undoes_the_whole_write(source):
    create(source, REWARDS, "CHECK (step_number < 2)")
    write(source, STEPS[:1])
    with pytest.raises(SourceError, match="Cannot write to"):
        write(source, [replace(STEPS[0], reward=0.5), *STEPS[1:]])
    assert execute(source.url, WRITTEN) == EXPECTED[:1]


def test_each_exploration_bonus_is_logged_once(source):
    create(source, REWARDS)
    logged = [
        write(source, bonuses=[BONUS] * count, exploration_table="jr_exploration_log").logged
        for count in (1, 1, 2)
    ]
    assert logged == [1, 0, 1]
    query = "SELECT jr_type, curiosity_bonus, task_outcome FROM jr_exploration_log"
    assert execute(source.url, query) == [("Jr.", 0.05, "success")] * 2


def test_a_task_id_may_be_text(source):
    execute(source.url, f"CREATE TABLE rewards ({COMMON.replace('INTEGER', 'TEXT', 1)}, {REWARDS})")
    execute(source.url, "INSERT INTO rewards (task_id, step_number) VALUES ('OTHER-1', 0)")
    assert [(done.inserted, done.updated) for done in (write(source), write(source))] == [
        (3, 0),
        (0, 0),
    ]
    execute(source.url, "INSERT INTO rewards SELECT * FROM rewards")  # as format 1 left it
    assert write(source, [replace(STEPS[0], reward=0.5), *STEPS[1:]]).inserted == 0
    query = "SELECT implicit_reward FROM rewards WHERE task_id = '1' AND step_number = 0"
    assert execute(source.url, query) == [(0.5,), (0.5,)]


@pytest.mark.parametrize("column", ["timestamp(3)", "timestamptz(0)", "date", "varchar(19)"])
def test_a_bonus_is_logged_once_in_a_coarse_time_column(postgres_url, column):
    source = fill(postgres_url, [row()])
    create(source, REWARDS)
    execute(postgres_url, f"CREATE TABLE log (jr_type char(9), created_at {column})")
    bonuses = [replace(BONUS, created_at=BONUS.created_at.replace(microsecond=999_999))]
    logged = [write(source, bonuses=bonuses, exploration_table="log").logged for _ in range(2)]
    assert logged == [1, 0]
    if column.startswith("timestamp"):  # format 1 let the database round the time up
        execute(postgres_url, "UPDATE log SET created_at = '2030-01-01 09:00:00.999999+00'")
        assert write(source, bonuses=bonuses, exploration_table="log").logged == 0


def test_the_manuals_grants_are_enough(postgres_url):
    source = fill(postgres_url, [row()])
    manual = (Path(__file__).parents[2] / "docs" / "work-queue.md").read_text(encoding="utf-8")
    grants = re.findall(r"^GRANT .*", manual, re.MULTILINE)
    execute(postgres_url, "CREATE ROLE writer LOGIN PASSWORD 'writing'", *grants)
    url = f"postgresql://writer:writing@{postgres_url.rpartition('@')[2]}"
    settings = WriteBackSettings(enabled=True, url=url, exploration_table="jr_exploration_log")
    done = write_rewards(source, settings, {1: STEPS}, [BONUS])
    assert (done.inserted, done.logged) == (3, 1)


def test_a_role_that_may_only_select_writes_through_another(postgres_url):
    owner = fill(postgres_url, [row()])
    create(owner, REWARDS)
    role = "CREATE ROLE looker LOGIN PASSWORD 'looking'"
    execute(postgres_url, role, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO looker")
    url = f"postgresql://looker:looking@{postgres_url.rpartition('@')[2]}"
    reader = owner.model_copy(update={"url": url})
    assert write(reader, dry_run=True).inserted == 3
    with pytest.raises(SourceError, match="permission denied"):
        write(reader)
    assert write(reader, url=postgres_url).inserted == 3
