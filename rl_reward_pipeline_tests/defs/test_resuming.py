"""What the sensors ask for after a run broke off, and when."""

import os
import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from rl_reward_pipeline.core.errors import StoreError, UsageError
from rl_reward_pipeline.defs import alerts
from rl_reward_pipeline.defs.lost_runs import end_lost_runs
from rl_reward_pipeline.pipeline.status import status
from rl_reward_pipeline_tests.defs.simulated import (
    DAYS,
    SENSORS,
    failing,
    recent_history,
    write_project,
)
from rl_reward_pipeline_tests.projects import open_project, run_stages, stored_rows, write_log

GREEN = ["MATERIALIZED"] * len(DAYS)
READING = "changed_logs_sensor"


@pytest.fixture
def posts(monkeypatch):
    """The cause in each post to the webhook."""
    causes = []
    monkeypatch.setattr(alerts, "post_failure", lambda *post: causes.append(post[-1]))
    return causes


def test_a_restart_alone_finishes_each_stage_and_turns_every_day_green(tmp_path, start):
    unbroken, folder = tmp_path / "unbroken", tmp_path / "broken"
    write_project(unbroken)
    run_stages(unbroken)
    daemon = start(write_project(folder))
    stages = [
        (READING, "models.train"),
        ("stale_days_sensor", "day_metadata.describe_days"),  # after the scores are stored
        ("new_scores_sensor", "reports.update_report"),
    ]
    for sensor, stage in stages:
        with failing(stage, dg.DagsterExecutionInterruptedError()):
            (job,) = daemon.turn(sensor)
        assert daemon.tick(sensor) == []
        assert "tried again at" in daemon.reasons[sensor]
        if job == "scoring_job":
            assert daemon.colours()[:3] == ["FAILED"] * 3
        if job == "results_job":
            with open_project(folder) as project:
                assert status(project).stale_results == ["score_report"]
        daemon.restart()
        assert daemon.turn(sensor) == [job]
    assert daemon.settle() == []
    assert daemon.colours() == GREEN
    assert [daemon.shown("step_scores", day)["runs"] for day in DAYS] == [6, 6, 6, 0, 0]
    assert stored_rows(folder) == stored_rows(unbroken)
    with open_project(folder) as project:
        assert status(project).stale_results == []


def test_the_pause_grows_after_a_passing_fault(tmp_path, start, later):
    daemon = start(write_project(tmp_path, "sensor_seconds = 30", tasks=1))
    with failing("history.ingest", StoreError("The disk is full.")):
        assert daemon.turn(READING) == ["ingest_job"]
        for pause in (60, 240):
            with later(pause - 30):
                assert daemon.tick(READING) == []
            with later(pause + 1):
                (request,) = daemon.tick(READING)
            daemon.execute(request.job_name, tags=request.tags)


def test_a_lasting_fault_is_shown_and_posted_once(tmp_path, start, later, posts):
    daemon = start(write_project(tmp_path, 'webhook = "http://127.0.0.1:1/"', tasks=1))
    with failing("models.train", UsageError("The judge needs a key.")):
        daemon.turn(READING)
        daemon.alert()
        with later(23 * 3600):
            assert daemon.tick(READING) == []
        assert "failed: The judge needs a key. It is tried" in daemon.reasons[READING]
        with later(25 * 3600):
            (request,) = daemon.tick(READING)
        daemon.execute(request.job_name, tags=request.tags)
        daemon.alert()
    assert posts == ["reward_model failed"]
    with open_project(tmp_path) as project:
        assert status(project).last_run.error == "The judge needs a key."
    daemon.config.file.touch()
    assert len(daemon.tick(READING)) == 1


def test_a_run_that_is_failed_twice_is_posted_once(tmp_path, start, posts):
    daemon = start(write_project(tmp_path, 'webhook = "http://127.0.0.1:1/"', tasks=1))
    with failing("history.ingest", StoreError("The disk is full.")):
        daemon.turn(READING)
    daemon.instance.report_run_failed(*daemon.instance.get_runs(limit=1))
    daemon.alert(times=2)
    assert posts == ["trajectories failed"]


def test_a_broken_configuration_gives_one_failed_run_until_it_is_mended(tmp_path, start, posts):
    file = write_project(tmp_path, 'webhook = "http://127.0.0.1:1/"', tasks=1)
    daemon, sound = start(file), file.read_text()
    daemon.turn(READING)
    file.write_text(f"{sound}\n[scorers")
    assert daemon.settle() == ["ingest_job"]
    daemon.alert()
    assert posts == ["rl_reward.toml cannot be read"]
    assert all("cannot be read as TOML" in reason for reason in daemon.reasons.values())
    file.write_text(sound)
    assert daemon.turn(READING) == ["ingest_job"]
    assert daemon.instance.get_runs(limit=1)[0].is_success


def test_the_weekly_retraining_is_finished_though_it_broke_off(tmp_path, start):
    daemon = start(write_project(tmp_path))
    daemon.turn(READING)
    write_log(tmp_path, recent_history(3, prefix="new"), "new.jsonl")
    daemon.turn(READING)
    before = {one["scorer"]: one["version"] for one in daemon.shown("reward_model")["models"]}
    schedule = daemon.definitions.resolve_schedule_def("retrain_schedule")
    context = dg.build_schedule_context(repository_def=daemon.definitions.get_repository_def())
    (weekly,) = schedule.evaluate_tick(context).run_requests
    assert schedule.cron_schedule == "0 3 * * 0"
    with failing("models.train", dg.DagsterExecutionInterruptedError()):
        daemon.execute(schedule.job_name, weekly.run_config)
    daemon.restart()
    assert daemon.turn(READING) == ["retrain_job"]
    after = daemon.shown("reward_model")["models"]
    assert all(one["this run"].endswith("retraining was asked for") for one in after)
    assert {one["scorer"]: one["version"] for one in after} != before
    assert daemon.tick(READING) == []


def test_midnight_and_a_quiet_source_show_without_a_new_log(tmp_path, start, later):
    daemon = start(write_project(tmp_path, "quiet_hours = 30", tasks=1))
    assert daemon.settle() == ["ingest_job", "scoring_job", "results_job"]
    tomorrow = datetime.now(UTC) + timedelta(1)
    with later(86400), dg.partition_loading_context(tomorrow):
        assert daemon.colours() == [*GREEN, "MISSING"]
        assert daemon.turn() == ["results_job"]
        assert daemon.colours() == [*GREEN, "MATERIALIZED"]
    assert daemon.check("trajectories", "sources_are_fresh").passed
    with later(31 * 3600):
        assert daemon.turn(READING) == ["ingest_job"]
    assert not daemon.check("trajectories", "sources_are_fresh").passed


def test_a_run_that_was_being_launched_is_lost_once_the_daemon_is_down(tmp_path, start):
    daemon = start(write_project(tmp_path, tasks=1))
    job = daemon.definitions.resolve_job_def("ingest_job")
    daemon.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTING)
    assert end_lost_runs(daemon.instance, by_command=False) == 0
    assert daemon.tick(READING) == []
    assert end_lost_runs(daemon.instance, by_command=False, daemon_is_down=True) == 1
    daemon.restart()
    assert len(daemon.tick(READING)) == 1


def test_a_log_that_never_stops_growing_leaves_a_turn_to_scores_and_reports(tmp_path, start):
    daemon, done = start(write_project(tmp_path, tasks=1)), []
    for tick in range(4):
        write_log(tmp_path, recent_history(1, prefix=f"new{tick}"), f"new{tick}.jsonl")
        done += next(filter(None, map(daemon.turn, SENSORS)))  # the reading always looks first
    assert done == ["ingest_job", "scoring_job", "results_job", "ingest_job"]


def test_a_turn_that_is_not_taken_holds_up_no_reading_for_long(tmp_path, start, later):
    daemon = start(write_project(tmp_path, tasks=1))
    daemon.turn(READING)
    write_log(tmp_path, recent_history(1, prefix="new"), "new.jsonl")
    with later(61):
        assert len(daemon.tick(READING)) == 1


def test_a_configuration_dated_in_the_future_is_not_new_at_every_tick(tmp_path, start):
    file, tomorrow = write_project(tmp_path, tasks=1), time.time() + 86400
    os.utime(file, (tomorrow, tomorrow))
    assert start(file).settle() == ["ingest_job", "scoring_job", "results_job"]


def test_a_fault_that_only_the_sensor_meets_does_not_flood(tmp_path, start):
    daemon = start(write_project(tmp_path, tasks=1))
    with failing("scoring_sensors.peoples_labels_key", StoreError("The store is locked.")):
        assert daemon.turn(READING) == ["ingest_job"]
        assert daemon.tick(READING) == []
