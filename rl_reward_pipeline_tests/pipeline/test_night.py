"""A run with nothing to do says what a full one would, and no run with something to do is quiet."""

import shutil
import time
from dataclasses import replace

import pytest

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.pipeline import night
from rl_reward_pipeline.pipeline.ingest import list_logs
from rl_reward_pipeline.pipeline.labels import set_label
from rl_reward_pipeline.pipeline.night import Night
from rl_reward_pipeline.pipeline.status import note_run, noting_failure
from rl_reward_pipeline.pipeline.summary import FailedCheck
from rl_reward_pipeline.pipeline.survey import Survey
from rl_reward_pipeline.pipeline.work_left import has_work_left
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)
from rl_reward_pipeline_tests.queues import PASSED, execute, row, sqlite_queue
from rl_reward_pipeline_tests.repositories import PLAIN, RND, commit

SETTINGS = """
[[sources]]
url = "sqlite:///queue.db"
[exports]
formats = ["jsonl"]
[evaluation]
labels = "labels.csv"
"""
LABELS = "trajectory_id,step_index,label\nt0-0,1,good\nnobody,0,bad\n"
QUIET = "Nothing has changed since the last run."


@pytest.fixture(scope="module")
def settled(cli, tmp_path_factory):
    """A project after one run, with a rejected record and a label that is of no use."""
    root = tmp_path_factory.mktemp("night")
    folder = root / "project"
    write_config(folder, SETTINGS)
    write_log(folder, [*history(), {"id": "no messages"}])
    write_log(folder, [record("other", [("ls", "a")])], "other.jsonl")
    sqlite_queue(folder, [row(entries=[PASSED])])
    (folder / "labels.csv").write_text(LABELS)
    cli("run", cwd=folder)
    shutil.copytree(folder, root / "kept")
    return root


@pytest.fixture
def folder(settled):
    """Put back at the same path, which the summary names."""
    shutil.rmtree(settled / "project")
    return shutil.copytree(settled / "kept", settled / "project")


def quiet_summary(folder):
    with open_project(folder) as project:
        return Night(project, list_logs(project)).quiet_summary()


def append(path, text):
    path.write_text(path.read_text() + text)


def in_project(change):
    def changed(folder):
        with open_project(folder) as project:
            change(project)

    return changed


def fail_a_run(project):
    with pytest.raises(StoreError), noting_failure(project, "rl-reward run"):
        raise StoreError("the disk is full")


def read_and_remove_a_log(folder):
    log = write_log(folder, [record("brief", [("ls", "a")])], "brief.jsonl")
    run_stages(folder)
    log.unlink()


def in_queue(statement):
    return lambda folder: execute(f"sqlite:///{folder}/queue.db", statement)


CHANGES = {
    "a new log": lambda f: write_log(f, [record("new", [("ls", "a")])], "new.jsonl"),
    "a log that grew": lambda f: append(f / "logs/other.jsonl", "\n"),
    "a log that went": lambda f: (f / "logs/other.jsonl").unlink(),
    "a file that is passed over": lambda f: (f / "logs/plot.png").touch(),
    "logs that are down": lambda f: shutil.rmtree(f / "logs"),
    "a changed row": in_queue("UPDATE jr_work_queue SET status = 'failed'"),
    "a queue that is down": lambda f: (f / "queue.db").unlink(),
    "a setting": lambda f: append(f / "rl_reward.toml", "[automation]\nmax_rejected_share = 1"),
    "a label in the file": lambda f: append(f / "labels.csv", "t0-0,0,bad\n"),
    "a label in the viewer": in_project(lambda p: set_label(p.store, "t0-0", 0, "bad")),
    "a deleted report": lambda f: (f / "reports/index.html").unlink(),
    "an edited report": lambda f: append(f / "reports/SCORE_REPORT.md", "mine"),
    "a deleted export": lambda f: (f / "exports/steps.jsonl").unlink(),
    "a deleted Dagster instance": lambda f: shutil.rmtree(f / ".rl_reward/dagster"),
    "a failed run": in_project(fail_a_run),
    "an interrupted run": in_project(lambda p: note_run(p, "rl-reward run", "unfinished")),
    "a run of the UI": in_project(lambda p: note_run(p, "ingest_job", "succeeded")),
    "work that no run has noted": read_and_remove_a_log,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_ends_the_quiet(folder, change):
    assert quiet_summary(folder).trajectories == 20
    CHANGES[change](folder)
    assert quiet_summary(folder) is None


def test_other_code_ends_the_quiet(folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        (tmp_path / "plug_in-2.0.dist-info").mkdir()
        patch.syspath_prepend(tmp_path)
        assert quiet_summary(folder) is None
    ignored = shutil.ignore_patterns("__pycache__")
    code = shutil.copytree(night._PACKAGE, tmp_path / "code", ignore=ignored)
    monkeypatch.setattr(night, "_PACKAGE", code)
    assert quiet_summary(folder)
    append(code / "reports/score_report.py", "# upgraded")
    assert quiet_summary(folder) is None


@pytest.mark.parametrize(("hours", "is_quiet"), [(71, True), (73, False)])
def test_a_source_that_is_now_silent_for_too_long(folder, monkeypatch, hours, is_quiet):
    later = time.time() + hours * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert bool(quiet_summary(folder)) == is_quiet


def test_a_log_that_comes_during_a_run_is_news_to_the_next(folder):
    summary = quiet_summary(folder)
    with open_project(folder) as project:
        running = Night(project, list_logs(project))
        CHANGES["a new log"](folder)
        running.note_scores()
        running.remember(summary)
    assert quiet_summary(folder) is None


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ("", {"incomplete": 1}),
        ("", {"unreachable_sources": ["Cannot read logs."]}),
        ("", {"failed_checks": [FailedCheck("queue_takes_rewards", "Refused.", True)]}),
        ("", {"trajectories": 40}),  # the history has doubled
        ("[write_back]\nenabled = true", {}),
        ('[diagnosis]\nmodel = "not-yet-asked"', {}),
        ('[scorers]\ndefault = "process"', {}),
    ],
)
def test_a_run_that_leaves_work_is_followed_by_a_full_one(folder, settings, found):
    summary = quiet_summary(folder)
    with open_project(folder) as project:
        assert not has_work_left(project, summary)
    append(folder / "rl_reward.toml", settings)
    with open_project(folder) as project:
        running = Night(project, list_logs(project))
        running.note_scores()
        note_run(project, "rl-reward run", "succeeded")
        running.remember(replace(summary, **found))
    assert quiet_summary(folder) is None


def test_repositories_are_fetched_and_one_that_stays_down_is_warned_of(folder):
    summary, file = quiet_summary(folder), folder / "rl_reward.toml"
    commit(folder / "lib", {"a.py": PLAIN})
    file.write_text('repositories = ["lib", "absent"]\n[[sources]]\npath = "logs"')
    run_stages(folder)
    with open_project(folder) as project:
        running = Night(project, list_logs(project))
        running.note_scores()
        Survey(project.config).refresh()
        running.remember(summary)
        next_night = Night(project, list_logs(project))
        assert next_night.quiet_summary()
    (warning,) = next_night.survey_warnings
    assert warning.startswith("could not survey absent")
    commit(folder / "lib", {"rnd.py": RND})
    assert quiet_summary(folder) is None
    with open_project(folder) as project:
        Survey(project.config).refresh()  # the documents still tell of the old commit
    assert quiet_summary(folder) is None


def test_a_quiet_run_says_what_a_full_one_does(cli, folder):
    def said(output):
        progress = ("Reading the sources.", "Training", "Writing the reports.", QUIET)
        return [line for line in output.stderr.splitlines() if not line.startswith(progress)]

    quiet, again = (cli("run", "--strict", "--json", cwd=folder, expect=1) for _ in range(2))
    assert QUIET in quiet.stderr and QUIET in again.stderr
    assert cli("status", "--json", cwd=folder).json["last_run"]["ending"] == "failed"
    full = cli("run", "--retrain", "--strict", "--json", cwd=folder, expect=1)
    assert QUIET not in full.stderr
    assert full.json["failed_checks"] and full.json["sources"]
    assert quiet.json | {"seconds": 0} == full.json | {"seconds": 0}
    assert said(quiet) == said(full)
