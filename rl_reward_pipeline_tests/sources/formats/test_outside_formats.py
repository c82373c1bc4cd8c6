"""Formats that another package adds, and records that are passed in memory."""

import copy
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from rl_reward_pipeline.core import plugins
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plugins import load_plugins
from rl_reward_pipeline.sources.logs import log_files, read_dicts, read_log
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.log_builders import read, record, runs_in, write_lines

MANUAL = Path(__file__).parents[3] / "docs" / "your-data.md"
TICKET = {"ticket": 7, "solved": True, "thread": [["ann", "Help"], ["bot", "Done"]]}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The manual's format as a package on the path, beside one that cannot be imported."""
    site = tmp_path / "site"
    (info := site / "tickets-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tickets\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[rl_reward_pipeline.formats]\nbroken = no_such_module:Format\n"
        "tickets = ticket_logs:Tickets\n"
    )
    (site / "ticket_logs.py").write_text(re.search(r"(?s)```py\n(.*?)```", MANUAL.read_text())[1])
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(plugins, "_entries", plugins._entries.__wrapped__)
    load_plugins.cache_clear()
    yield
    load_plugins.cache_clear()
    sys.modules.pop("ticket_logs", None)


class Careless:
    name, version = "careless", 1

    def recognises(self, record):
        return record["mine"]

    def read(self, given):
        yield record(id=given.pop("mine"), outcome=1 / given["tries"])


def test_an_installed_format_reads_beside_ours_and_a_broken_one(installed, tmp_path, caplog):
    runs = runs_in(write_lines(tmp_path / "log.jsonl", TICKET, record(id="own")))
    assert [(run.id, run.format, run.outcome) for run in runs] == [
        ("7", "tickets", 1.0),
        ("own", "native", None),
    ]
    assert "broken (no_such_module:Format) failed to load" in caplog.text


def test_a_source_sets_up_a_format(installed, tmp_path):
    path = write_lines(tmp_path / "log.jsonl", TICKET)
    (run,) = runs_in(path, format_settings={"tickets": {"bot": "ann"}})
    assert [step.text for step in run.steps] == ["Help"]
    with pytest.raises(UsageError, match=r"tickets cannot be set up.*bots"):
        read(path, format_settings={"tickets": {"bots": "ann"}})
    with pytest.raises(UsageError, match="names tikets"):
        read(path, format_settings={"tikets": {}})


def test_a_format_that_raises_costs_one_record(tmp_path):
    lines = {"mine": "a", "tries": 0}, {"mine": "b", "tries": 2}, record(id="c")
    source = LogSource(path=write_lines(tmp_path / "log.jsonl", *lines))
    (file,) = log_files(source, tmp_path)
    rejection, *runs = read_log(file, source, [Careless()])
    assert (rejection.line, [run.id for run in runs]) == (1, ["b", "c"])
    assert "careless failed on it: ZeroDivisionError" in rejection.cause


def test_a_new_version_changes_the_fingerprint(tmp_path):
    source = LogSource(path=write_lines(tmp_path / "log.jsonl", record()))
    newer = type("Newer", (Careless,), {"version": 2})
    prints = [
        log_files(source, tmp_path, [one])[0].fingerprint for one in (Careless, Careless, newer)
    ]
    assert prints[0] == prints[1] != prints[2]


def test_what_is_no_format_is_refused():
    with pytest.raises(UsageError, match="has no name or version"):
        list(read_dicts([], [object()]))


def test_records_in_memory_are_neither_changed_nor_merged():
    records = [record(id="a"), record(id="a"), record(), record(), {"mine": "m", "tries": 1}]
    before = copy.deepcopy(records)
    ids = [run.id for run in read_dicts(records, [Careless])]
    assert (ids[:2], len(set(ids[2:])), records) == (["a", "a"], 3, before)


def test_a_bad_record_in_memory_is_named_by_its_position():
    endless = record()
    endless["again"] = [endless, endless]
    _, *rejections = read_dicts([record(), "text", {"id": 1}, endless])
    assert [one.line for one in rejections] == [2, 3, 4]
    for rejection, cause in zip(rejections, ["not a dict", "no messages", "Circular"], strict=True):
        assert cause in rejection.cause


def test_a_notebooks_values_are_read():
    moment = datetime(2026, 1, 2, tzinfo=UTC)
    (run,) = read_dicts([record(id=np.int64(3), outcome=np.float32(0.5), finished_at=moment)])
    assert (run.id, run.outcome, run.finished_at) == ("3", 0.5, moment)
