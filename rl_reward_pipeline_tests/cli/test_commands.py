"""The commands, run as a user runs them."""

import json
import shutil
from collections import defaultdict

import pytest

from rl_reward_pipeline_tests.projects import history, record, write_config, write_log

SECRET = "s3cr3t-hunter2"
ROW_FIELDS = [
    *("trajectory_id", "task_id", "step_index", "agent", "kind", "target", "status", "outcome"),
    *("final_outcome", "reward", "reason", "credit", "blame", "advantage", "novelty", "retry"),
    *("scores", "blame_reason", "flags"),
]
ODD = record(
    "odd",
    [(f"PGPASSWORD={SECRET} psql", "\x1b[2J[bold]cleared[/bold] zebra-crossing")],
    outcome=None,
    agent="okapi-bot",
)


def files_holding(folder, text):
    made = [*(folder / ".rl_reward").rglob("*"), *(folder / "reports").rglob("*")]
    return [path.name for path in made if path.is_file() and text.encode() in path.read_bytes()]


@pytest.fixture(scope="module")
def first_run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_config(folder)
    log = write_log(folder, [*history(), ODD])
    with log.open("a") as lines:
        lines.write(f'{{"broken": "password={SECRET}\n')
        lines.write(json.dumps(record("nan", [("ls", "a")], outcome=float("nan"))) + "\n")
    return folder, cli("run", "--json", cwd=folder)


@pytest.fixture
def folder(first_run):
    return first_run[0]


@pytest.fixture
def own_copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_a_run_scores_the_good_records_and_warns_of_the_bad(first_run):
    folder, output = first_run
    summary = [output.json[key] for key in ("trajectories", "steps", "scored", "rejected")]
    assert summary == [19, 55, 19, 2]
    assert "runs.jsonl:20" in output.stderr
    assert (folder / "reports" / "index.html").exists()


def test_no_credential_is_stored_or_shown(first_run):
    folder, output = first_run
    assert files_holding(folder, "zebra-crossing")
    assert not files_holding(folder, SECRET)
    assert SECRET not in output.stderr


def test_status_names_each_rejected_record(cli, folder):
    status = cli("status", "--json", cwd=folder).json
    assert [one["line"] for one in status["rejections"]] == [20, 21]
    assert (status["stale"], status["last_run"]["ending"]) == (0, "succeeded")
    assert "runs.jsonl:21" in cli("status", "--config", folder / "rl_reward.toml").stdout


def test_a_late_run_scores_one_and_strict_fails_on_rejections(cli, own_copy):
    write_log(own_copy, [record("late", [("ls", "a")], finished_at="2019-05-01")], "late.jsonl")
    output = cli("run", "--strict", "--json", cwd=own_copy, expect=1)
    assert output.json["scored"] == 1
    assert "--strict" in cli("status", cwd=own_copy).stdout
    again = cli("run", cwd=own_copy).stdout
    assert "Scored    0 runs" in again
    assert "index.html" in again


def test_export_task_and_score_agree(cli, folder):
    exported = cli("export", "--format", "jsonl", cwd=folder).rows
    by_run = defaultdict(list)
    for row in exported:
        by_run[row["trajectory_id"]].append(row)
    assert list(exported[0]) == ROW_FIELDS
    assert cli("task", "t0-1", "--json", cwd=folder).rows == by_run["t0-1"]
    loose = cli("score", folder / "logs", "--json", cwd=folder.parent).rows
    assert sorted(loose, key=json.dumps) == sorted(exported, key=json.dumps)
    assert not (folder.parent / ".rl_reward").exists()
    (odd,) = by_run["odd"]
    assert (odd["reward"] is not None, odd["credit"], odd["blame"]) == (True, None, None)


def test_task_names_the_breaking_step(cli, folder):
    failed = next(run["id"] for run in history() if not run["outcome"])
    shown = cli("task", failed, cwd=folder).stdout
    assert "Likely broke at step 1" in shown
    assert "No such file" in shown


def test_task_shows_escapes_and_markup_as_text(cli, folder):
    shown = cli("task", "odd", cwd=folder).stdout
    assert "\\x1b[2J[bold]cleared[/bold]" in shown


def test_another_scorer_gives_the_reward_but_a_novelty_scorer_does_not(cli, folder):
    def rewards(*option):
        return [row["reward"] for row in cli("task", "t0", "--json", *option, cwd=folder).rows]

    assert rewards("--scorer", "process") != rewards() == rewards("--scorer", "rnd")


def test_forget_leaves_no_trace_and_the_run_stays_out(cli, own_copy):
    assert cli("forget", "--run", "odd", "--dry-run", cwd=own_copy).stdout.startswith("odd\n")
    assert files_holding(own_copy, "zebra-crossing")
    assert "index.db" in files_holding(own_copy, "okapi-bot")
    assert cli("forget", "--run", "odd", "--json", cwd=own_copy).json["forgotten"] == ["odd"]
    assert files_holding(own_copy, "zebra-crossing") == files_holding(own_copy, "okapi-bot") == []
    write_log(own_copy, [*history(), ODD])
    summary = cli("run", "--json", cwd=own_copy).json
    assert (summary["trajectories"], summary["scored"]) == (18, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--config", "absent.toml"], "absent.toml does not exist"),
        (["score", "absent.jsonl"], "absent.jsonl"),
        (["score", "logs", "--scorer", "best"], "no scorer 'best'"),
        (["task", "nobody"], "'nobody'"),
        (["forget"], "--run, --task or --before"),
        (["init"], "exists already"),
        (["worker"], "cluster.broker"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(cli, folder, arguments, message):
    output = cli(*arguments, cwd=folder, expect=2)
    assert (output.stdout, len(output.stderr.splitlines())) == ("", 1)
    assert message in output.stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [('[[sources]]\npath = "absent"', "absent"), ('[automation]\nnightly = "soon"', "soon")],
)
def test_a_wrong_setting_stores_nothing(cli, tmp_path, more, message):
    write_config(tmp_path, more)
    output = cli("run", cwd=tmp_path, expect=2)
    assert message in output.stderr
    assert len(output.stderr.splitlines()) == 1


def test_an_empty_folder_is_no_error(cli, tmp_path):
    write_config(tmp_path)
    assert "none yet" in cli("status", cwd=tmp_path).stdout
    assert not (tmp_path / ".rl_reward").exists()
    assert cli("run", "--json", cwd=tmp_path).json["trajectories"] == 0


def test_the_airline_log_is_scored_whole(cli, shared, tmp_path):
    log = shared / "data/tau-bench/historical_trajectories/gpt-4o-airline.json"
    (tmp_path / "rl_reward.toml").write_text(f'repositories = []\n[[sources]]\npath = "{log}"')
    summary = cli("run", "--json", cwd=tmp_path).json
    assert (summary["trajectories"], summary["steps"], summary["rejected"]) == (200, 2454, 0)
