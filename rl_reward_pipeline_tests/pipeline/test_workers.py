import gzip
import json
import logging
import os
import signal
import sys
import time
from functools import partial
from itertools import islice

import psutil
import pytest
import sqlalchemy as sa

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plugins import warn_of_plugin
from rl_reward_pipeline.pipeline import report, scanning, score
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.pipeline.workers import WorkerError, Workers
from rl_reward_pipeline.sources import pieces
from rl_reward_pipeline.store import schema, scores, sums
from rl_reward_pipeline.store.day_totals import COVERAGE
from rl_reward_pipeline.store.totals import wrong_rows
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)

COMPARED = (
    *("trajectories", "trajectory_bodies", "run_identities", "run_sightings", "rejections"),
    *("tasks", "shaped_outcomes", "scorer_scores", "scored_runs", "step_rows"),
)


@pytest.fixture
def workers():
    started = Workers(2)
    yield started
    started.close()


@pytest.fixture
def all_is_spread(monkeypatch):
    """A small history is cut up as a large one would be."""
    monkeypatch.setattr(scanning, "WORTH_SPREADING", 0)
    monkeypatch.setattr(scanning, "_LARGEST_HANDED_OVER", 9000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 5000)
    monkeypatch.setattr(score, "WORTH_SPREADING", 0)
    monkeypatch.setattr(score, "batches", partial(score.batches, steps=40))


def worker_processes():
    children = psutil.Process().children()
    return [one for one in children if Workers.__module__ in " ".join(one.cmdline())]


def make_project(folder, processes, store_url=None):
    write_config(folder, f"[automation]\nprocesses = {processes}", store_url)
    runs = list(history(30))
    nameless = record(None, [("ls", "a.csv")], task_id="t1", finished_at="2025-12-01T10:00:00Z")
    clashing = record("t0-0", [("pwd", "/")], task_id="t2", finished_at="2025-12-02T10:00:00Z")
    write_log(folder, [nameless, *runs[:40], {"id": "unreadable"}, nameless, clashing], "a.jsonl")
    for number in range(5):
        write_log(folder, runs[40 + 2 * number :][:2], f"b{number}.jsonl")
    (folder / "logs" / "c.json").write_text(json.dumps(runs[50:70]))
    packed = gzip.compress("\n".join(map(json.dumps, runs[70:])).encode())
    (folder / "logs" / "d.jsonl.gz").write_bytes(packed)
    return folder


def contents(folder):
    found = {}
    with open_project(folder) as project, project.store.read() as connection:
        for table in map(schema.metadata.tables.get, COMPARED):
            columns = [column for column in table.c if column.name != "changed_at"]
            found[table.name] = set(map(tuple, connection.execute(sa.select(*columns))))
    assert all(found.values())
    return found


@pytest.fixture(scope="module")
def from_one_process(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("alone"), 1)
    assert run_stages(folder) == 92
    return contents(folder)


def test_several_processes_store_what_one_does(
    tmp_path, store_url, all_is_spread, from_one_process
):
    with open_project(make_project(tmp_path, 3, store_url)) as project:
        for stage in (ingest, shape_outcomes, train, score.score_stale):
            stage(project)
            if stage in (ingest, score.score_stale):
                assert len(worker_processes()) == 3
                project.workers.close()
    assert contents(tmp_path) == from_one_process


def test_several_processes_draw_the_report_that_one_does(tmp_path, store_url, monkeypatch):
    run_stages(make_project(tmp_path, 2, store_url))
    with open_project(tmp_path) as project:
        alone = report.update_report(project, tmp_path / "alone")
        assert worker_processes() == []
        monkeypatch.setattr(report, "WORTH_SPREADING", -1)
        spread = report.update_report(project, tmp_path / "spread")
        assert len(worker_processes()) == 2
    assert any("steps-" in name for name in alone.sizes)
    assert spread.sizes.keys() == alone.sizes.keys()  # each is named by its content


def test_several_processes_keep_the_sums_that_one_does(tmp_path, store_url, monkeypatch):
    monkeypatch.setattr(sums, "WORTH_SPREADING", 2)
    run_stages(make_project(tmp_path, 2, store_url))

    def kept_anew(project):
        with project.store.write() as connection:
            connection.execute(schema.day_sums.delete())
        report.keep_report_sums(project)
        sums.keep_sums(project.store, COVERAGE, helpers=project.workers)
        wrong_rows(project.store, project.workers)
        with project.store.read() as connection:
            return set(map(tuple, connection.execute(sa.select(schema.day_sums))))

    with open_project(tmp_path) as project:
        alone = kept_anew(project)
        assert worker_processes() == []
        list(project.workers.map([(0, list)], spread=True))
        added_here, encoded = set(), sums._encoded

        def noting(connection, measure, days):
            added_here.add(measure.name)
            return encoded(connection, measure, days)

        monkeypatch.setattr(sums, "_encoded", noting)
        assert kept_anew(project) == alone
    assert added_here == {"agents"}  # it writes rows as it goes


def test_after_a_worker_has_died_the_next_run_gives_the_rows_of_an_unbroken_one(
    tmp_path, all_is_spread, from_one_process, monkeypatch
):
    save = scores.save_scores

    def save_and_kill(*arguments, **options):
        for process in worker_processes()[:1]:
            process.kill()
        return save(*arguments, **options)

    make_project(tmp_path, 2)
    with monkeypatch.context() as patch, pytest.raises(WorkerError, match="signal 9"):
        patch.setattr(scores, "save_scores", save_and_kill)
        patch.setattr(score, "batches", partial(score.batches, steps=1))
        run_stages(tmp_path)
    assert worker_processes() == []
    assert 0 < run_stages(tmp_path) < 92
    assert contents(tmp_path) == from_one_process


def test_a_small_history_starts_no_process(tmp_path):
    with open_project(make_project(tmp_path, 2)) as project:
        assert ingest(project).added == score.score_stale(project) == 92
        assert worker_processes() == []


def test_results_come_in_order_and_few_jobs_are_taken_ahead(workers):
    taken = []

    def jobs():
        yield "slow", partial(time.sleep, 0.3)
        for number in range(50):
            taken.append(number)
            yield number, partial(pow, number, 2)

    results = workers.map(jobs(), spread=True)
    assert next(results) == ("slow", None)
    assert len(taken) < 6
    assert list(results) == [(number, number**2) for number in range(50)]


def test_what_a_job_raises_is_raised_here_and_leaves_no_stray_reply(workers, tmp_path):
    jobs = [(0, partial(load_config, tmp_path / "none.toml")), (1, partial(time.sleep, 60))]
    with pytest.raises(UsageError, match="does not exist"):
        list(workers.map(jobs, spread=True))
    assert list(workers.map([(n, partial(abs, -n)) for n in range(3)], spread=True)) == [
        (n, n) for n in range(3)
    ]


def test_a_workers_warning_is_given_here_once(workers, caplog, capfd):
    warn = partial(logging.getLogger("rl_reward_pipeline").warning, "The format %s raised", "100%")
    known_here = partial(warn_of_plugin, "broken", "ImportError")
    list(workers.map(enumerate([warn, warn, known_here, warn]), spread=True))
    assert caplog.messages == ["The format 100% raised"]
    assert capfd.readouterr().err == ""


def test_a_worker_that_exits_is_an_error(workers):
    with pytest.raises(WorkerError, match="exited with 3"):
        list(workers.map([(0, partial(sys.exit, 3))], spread=True))


def test_ctrl_c_is_left_to_the_stage(workers):
    jobs = [(n, partial(signal.raise_signal, signal.SIGINT)) for n in range(2)]
    assert len(list(workers.map(jobs, spread=True))) == 2
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_a_worker_ends_when_the_stage_is_gone(workers):
    pids = {pid for _, pid in islice(workers.map([(0, os.getpid)] * 2, spread=True), 2)}
    assert len(pids - {os.getpid()}) == 2
    for connection, process in workers._started.items():
        connection.close()  # as the kernel does for a process that was killed
        assert process.wait(60) == 0
