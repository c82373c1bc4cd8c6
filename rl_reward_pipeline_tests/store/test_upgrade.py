"""Upgrading a store of an earlier format in place, on SQLite and PostgreSQL."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.store import database, migrate, schema
from rl_reward_pipeline.store.database import Store, sqlite_url
from rl_reward_pipeline.store.packing import packed, unpacked
from rl_reward_pipeline_tests.projects import stored_rows, write_config

RELEASED = Path(__file__).with_name("released")
PACKED = {"body": ("trajectory_bodies",), "scores": ("scorer_scores",)}
PACKED["diagnosis"] = ("scored_runs", "model_diagnoses")
KILLED_HALFWAY = """
import os, sys, sqlalchemy
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.store.database import Store

class Killing(Progress):
    def track(self, items, doing, total=None):
        yield from items
        if doing == "Compressing scores":
            os.kill(os.getpid(), 9)

Store(sqlalchemy.make_url(sys.argv[1]), Killing())
"""


class Heard(Progress):
    def __init__(self):
        self.lines = []

    def say(self, message):
        self.lines.append(message)

    def track(self, items, doing, total=None):
        self.lines.append(doing)
        return items


def tables(url):
    engine, found = sa.create_engine(url, poolclass=sa.NullPool), sa.MetaData()
    found.reflect(engine)
    with engine.connect() as connection:
        return {
            name: [dict(row) for row in connection.execute(table.select()).mappings()]
            for name, table in found.tables.items()
        }


def restore(revision, path):
    with closing(sqlite3.connect(path)) as file:
        file.executescript((RELEASED / f"{revision}.sql").read_text(encoding="utf-8"))
    return sqlite_url(path)


@pytest.fixture(params=["0001", "0002"])
def revision(request):
    return request.param


@pytest.fixture
def url(revision, tmp_path, store_url):
    """Of the project's store, which holds that format's rows."""
    config = load_config(write_config(tmp_path, store_url=store_url))
    config.state_dir.mkdir()
    url = database.store_url(config.store.url, config.root, config.state_dir)
    engine, made, alembic = sa.create_engine(url), sa.MetaData(), migrate._alembic_config()
    with engine.begin() as connection:
        alembic.attributes["connection"] = connection
        command.upgrade(alembic, revision)
        made.reflect(connection)
        for name, rows in tables(restore(revision, tmp_path / "dump.db")).items():
            connection.execute(made.tables[name].delete())
            if rows:
                connection.execute(made.tables[name].insert(), rows)
    engine.dispose()
    return url


def test_a_killed_upgrade_changes_nothing_and_the_next_keeps_every_value(url, revision, tmp_path):
    before, heard = tables(url), Heard()
    address = url.render_as_string(hide_password=False)
    killed = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, address], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert tables(url) == before

    Store(url, heard).close()
    assert heard.lines[0].startswith(f"Upgrading the store from format {int(revision)} to")
    assert heard.lines[1:3] == ["Compressing runs", "Compressing scores"]
    after = tables(url)
    assert before.pop(schema.VERSION_TABLE) != after[schema.VERSION_TABLE]
    for column, names in PACKED.items():
        for row in (row for name in names for row in after[name] if row[column]):
            row[column] = unpacked(row[column]).decode()
    for name, rows in before.items():
        kept = [{column: row[column] for column in rows[0]} for row in after[name]] if rows else []
        assert sorted(kept, key=repr) == sorted(rows, key=repr), name
    for row in after["scored_runs"]:
        assert row["kind"] == (row["diagnosis"] and json.loads(row["diagnosis"])["kind"])
    exported = (RELEASED / f"{revision}.jsonl").read_text().splitlines()
    rows = {(row.trajectory_id, row.step_index): asdict(row) for row in stored_rows(tmp_path)}
    assert len(rows) == len(exported) > 0
    for then in map(json.loads, exported):
        assert then.items() <= rows[then["trajectory_id"], then["step_index"]].items()


def test_an_upgraded_file_shrinks(tmp_path):
    path = tmp_path / "store.db"
    url = restore("0001", path)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("UPDATE trajectory_bodies SET body = body || printf('%100000s', '')")
    before = path.stat().st_size
    Store(url).close()
    assert path.stat().st_size < before / 2


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.binary(min_size=1, max_size=2000), st.integers(0, 10_000))
def test_what_is_packed_comes_back_whole_or_not_at_all(text, place):
    frame = packed(text)
    assert unpacked(frame) == text
    with pytest.raises(StoreError, match="damaged"):
        unpacked(frame[: 1 + place % (len(frame) - 1)])
    with pytest.raises(StoreError, match="damaged"):
        unpacked(frame[:-1] + bytes([frame[-1] ^ 1]))


@pytest.mark.parametrize("size", [0, 1, 3, 2**60, 2**64 - 3])
def test_a_frame_that_states_another_size_is_damaged(size):
    magic, _, content = packed(b"{}").partition(b"\x24\x02")  # the size in one byte, then in eight
    assert unpacked(magic + b"\xe4" + (2).to_bytes(8, "little") + content) == b"{}"
    with pytest.raises(StoreError, match="damaged"):
        unpacked(magic + b"\xe4" + size.to_bytes(8, "little") + content)
