import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rl_reward_pipeline.core.errors import StoreError, UsageError
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.scorers.process import ProcessScorer
from rl_reward_pipeline.store import schema
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)
from rl_reward_pipeline_tests.servers import free_port


@pytest.fixture
def folder(tmp_path, store_url):
    write_config(tmp_path, store_url=store_url)
    write_log(tmp_path, history())
    return tmp_path


def test_the_migrations_make_the_declared_schema(folder):
    with open_project(folder) as project, project.store.read() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_store_of_a_newer_release_is_refused_untouched(tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, history())
    run_stages(tmp_path)
    file = tmp_path / ".rl_reward" / "store.db"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    before = file.read_bytes()
    with pytest.raises(StoreError, match="newer release"):
        run_stages(tmp_path)
    assert file.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    write_config(tmp_path, store_url="sqlite:///notes.txt")
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    with pytest.raises(StoreError, match="not a database"):
        run_stages(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "not a database " * 100


def test_writers_at_once_lose_and_double_nothing(folder, tmp_path_factory):
    alone = tmp_path_factory.mktemp("alone")
    write_config(alone)
    write_log(alone, history())
    run_stages(alone)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_stages, [folder] * 3))
    assert stored_rows(folder) == stored_rows(alone) != []


def test_a_lock_is_held_by_one_at_a_time(folder):
    with open_project(folder) as first, open_project(folder) as second:
        with first.store.lock("run") as had, second.store.lock("run", wait=False) as also_had:
            assert (had, also_had) == (True, False)
        with second.store.lock("run", wait=False) as had_later:
            assert had_later


def test_ctrl_c_is_heard_while_waiting_for_a_lock_on_postgresql(tmp_path, postgres_url):
    write_config(tmp_path, store_url=postgres_url)
    held, done = threading.Event(), threading.Event()
    with open_project(tmp_path) as project, ThreadPoolExecutor(1) as pool:
        store, waiter = project.store, threading.get_ident()

        def hold_and_interrupt():
            with store.lock("run"):
                held.set()
                time.sleep(0.3)
                signal.pthread_kill(waiter, signal.SIGUSR1)
                return done.wait(60)

        before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            holding = pool.submit(hold_and_interrupt)
            held.wait()
            with store.lock("run"):
                pass
        done.set()
        signal.signal(signal.SIGUSR1, before)
        assert holding.result(), "it was heard only once the lock was free"


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, history())
    run_stages(tmp_path)
    before = stored_rows(tmp_path)
    write_log(tmp_path, history(300, prefix="u"), "more.jsonl")

    def fill_disk(driver_connection, record):
        driver_connection.execute("PRAGMA max_page_count = 1")  # SQLite then reports SQLITE_FULL

    sa.event.listen(sa.Engine, "connect", fill_disk)
    try:
        with pytest.raises(StoreError, match="disk is full"):
            run_stages(tmp_path)
    finally:
        sa.event.remove(sa.Engine, "connect", fill_disk)
    assert stored_rows(tmp_path) == before
    with open_project(tmp_path) as project:
        assert ingest(project).added == 900


def test_a_server_that_goes_away_in_mid_run_loses_nothing(
    tmp_path, postgres_url, postgres_admin_url, monkeypatch
):
    write_config(tmp_path, store_url=postgres_url)
    write_log(tmp_path, history())
    url, score = sa.make_url(postgres_url), ProcessScorer.score
    admin = sa.create_engine(
        postgres_admin_url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )

    def allow_connections(allowed):
        with admin.connect() as connection:
            connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS {allowed}")
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
                (url.database,),
            )

    def score_as_it_goes(self, tasks, model):
        allow_connections(False)
        return score(self, tasks, model)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="is kept") as caught:
        patch.setattr(ProcessScorer, "score", score_as_it_goes)
        run_stages(tmp_path)
    assert url.password not in str(caught.value)
    allow_connections(True)
    assert run_stages(tmp_path) == 18


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    write_config(tmp_path, store_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/rewards")
    with pytest.raises(StoreError, match="rewards cannot be used") as caught:
        run_stages(tmp_path)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("url", ["mysql://localhost/x", "nonsense", "sqlite://"])
def test_other_databases_are_refused(tmp_path, url):
    write_config(tmp_path, store_url=url)
    with pytest.raises(UsageError, match=r"store\.url"):
        open_project(tmp_path)
