"""Stores that releases wrote, which every later release must open whole. Never edit them.

Each `NNNN.sql` is the SQL dump of a small synthetic project, and `NNNN.jsonl` is what
`export --format jsonl` printed for it.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from rl_reward_pipeline.pipeline.evaluate import stored_evaluation
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.status import status
from rl_reward_pipeline.store import schema
from rl_reward_pipeline_tests.projects import (
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=sorted(RELEASED.glob("*.sql")), ids=lambda dump: dump.stem)
def exported(request, tmp_path):
    """Puts the store in `tmp_path`, without its sources, and gives the rows that it exported."""
    write_config(tmp_path)
    (tmp_path / ".rl_reward").mkdir()
    with closing(sqlite3.connect(tmp_path / ".rl_reward" / "store.db")) as database:
        database.executescript(request.param.read_text(encoding="utf-8"))
    return list(map(json.loads, request.param.with_suffix(".jsonl").read_text().splitlines()))


def test_the_current_format_has_a_store_here():
    assert (RELEASED / f"{schema.REVISION}.sql").exists()


def test_all_that_was_stored_is_read(exported, tmp_path):
    rows = [asdict(row) for row in stored_rows(tmp_path)]
    assert len(rows) == len(exported) > 0
    for row, then in zip(rows, exported, strict=True):
        assert {name: row[name] for name in then} == then
    with open_project(tmp_path) as project:
        found = status(project)
        assert (found.rejected, found.last_run.ending) == (1, "succeeded")
        assert stored_evaluation(project.store).summary


def test_it_is_worked_on_further_and_what_was_forgotten_stays_out(exported, tmp_path):
    write_log(tmp_path, [record(name, [("ls", "a.csv")]) for name in ("forgotten", "later")])
    run_stages(tmp_path, retrain=True)
    runs = {row.trajectory_id for row in stored_rows(tmp_path)}
    assert runs == {row["trajectory_id"] for row in exported} | {"later"}
    with open_project(tmp_path) as project:
        assert update_report(project, tmp_path / "reports").previous is not None
