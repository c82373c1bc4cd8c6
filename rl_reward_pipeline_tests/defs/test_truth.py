"""What Dagster's UI shows, against the store."""

import time

import dagster as dg
import pytest

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.defs.links import preview
from rl_reward_pipeline.defs.metadata import figures, table
from rl_reward_pipeline.defs.step_scores import RANGE_END, RANGE_START
from rl_reward_pipeline.defs.ui_record import UiRecord, save_ui
from rl_reward_pipeline.pipeline import score
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.labels import set_label
from rl_reward_pipeline_tests.defs.simulated import DAYS, failing, write_project
from rl_reward_pipeline_tests.projects import open_project, run_stages, stored_rows

VIEWER = "http://127.0.0.1:7575/"
READING = "changed_logs_sensor"


def backfill(daemon, names, first=DAYS[0], last=DAYS[2]):
    chosen = {"ops": {"step_scores": {"config": {"also_score_with": names}}}}
    return daemon.execute("scoring_job", chosen, tags={RANGE_START: first, RANGE_END: last})


def test_backfills_train_their_scorers_keep_each_others_scores_and_resume(tmp_path, start):
    daemon = start(write_project(tmp_path, tasks=12))
    run_stages(tmp_path)
    assert backfill(daemon, ["RND"]).success
    novelties = [row.scores["rnd"] for row in stored_rows(tmp_path)]
    assert len(novelties) == 108 and None not in novelties
    with failing("step_scores.score_stale", StoreError("The disk is full.")):
        assert not backfill(daemon, ["at_grpo"]).success
    daemon.restart()
    daemon.turn("stale_days_sensor")
    rows = stored_rows(tmp_path)
    assert [row.scores["rnd"] for row in rows] == novelties
    assert all("at_grpo" in row.scores for row in rows)
    assert daemon.tick("stale_days_sensor") == []
    assert set(daemon.colours()) == {"MATERIALIZED"}

    days = [daemon.shown("step_scores", day)["scorers"] for day in DAYS[:3]]
    for name in ("rnd", "at_grpo", "hindsight"):
        own = [one for day in days for one in day if one["scorer"] == name]
        left = sum(row.scores[name] is None for row in rows)
        assert sum(one["steps left"] for one in own) == left
        assert sum(one["steps scored"] for one in own) == len(rows) - left
        assert all(bool(one["why"]) == bool(one["steps left"]) for one in own)


def test_a_backfill_keeps_what_another_added_while_it_was_scoring(tmp_path, monkeypatch):
    write_project(tmp_path, "[scorers]\nenabled = []")
    run_stages(tmp_path)
    job = score._job

    def overtaken(project, *arguments):
        read = job(project, *arguments)
        monkeypatch.undo()
        score.score_stale(project, extra_scorers=["process"])
        return read

    monkeypatch.setattr(score, "_job", overtaken)
    with open_project(tmp_path) as project:
        score.score_stale(project, extra_scorers=["at_grpo"])
    assert set(stored_rows(tmp_path)[0].scores) == {"at_grpo", "hindsight", "process"}


@pytest.mark.parametrize(
    ("name", "message"), [("rdn", "Choose from hindsight, process, "), ("judge", "scorers.judge")]
)
def test_a_scorer_that_cannot_work_fails_at_once_on_an_empty_day(tmp_path, start, name, message):
    daemon = start(write_project(tmp_path, tasks=1))
    (failure,) = backfill(daemon, [name], DAYS[-1], DAYS[-1]).get_step_failure_events()
    assert failure.step_key == "step_scores.plan_shards"
    assert message in failure.step_failure_data.user_failure_data.description
    assert failure.step_failure_data.error.cause is None


def test_a_day_and_the_new_assets_show_failures_and_follow_a_label(tmp_path, start, later):
    daemon = start(write_project(tmp_path))
    daemon.settle()
    worst = max(DAYS, key=lambda day: daemon.shown("step_scores", day)["failed runs"])
    day = daemon.shown("step_scores", worst)
    (commonest, *_) = kinds = day["commonest kinds of failure"]
    assert sum(one["runs"] for one in kinds) == day["failed runs"] > 0
    link = day[f"open: {commonest['kind']}"]
    assert link.startswith(f"{VIEWER}#runs?") and f"={worst}&kind=" in link
    ranked = daemon.shown("diagnoses")["kinds of failure"]
    assert sum(one["runs"] for one in ranked) == daemon.shown("score_report")["failed runs"]
    assert daemon.check("diagnoses", "failures_are_diagnosed").passed
    assert daemon.shown("score_report")["report"] == f"{VIEWER}#overview"

    with open_project(tmp_path) as project:
        set_label(project.store, ranked[0]["run"], 0, "cause")
    assert daemon.turn() == []  # the person may not have finished
    with later(121):
        assert daemon.turn(READING) == ["ingest_job"]
    assert daemon.shown("step_labels")["labels"] == [
        {"from": "a person, in the viewer", "label": "cause", "steps": 1}
    ]
    decisions = [one["this run"] for one in daemon.shown("reward_model")["models"]]
    assert any(one.endswith("the labels have changed") for one in decisions)

    save_ui(daemon.config, UiRecord(started=time.time(), viewer_port=7576))
    daemon.turn("stale_days_sensor")
    assert ":7576/" in daemon.shown("step_scores", DAYS[1])["open these runs"]


def test_a_bad_log_is_named_on_the_asset_until_it_is_deleted(tmp_path, start):
    daemon = start(write_project(tmp_path, tasks=1))
    (tmp_path / "logs" / "bad.jsonl").write_text('{"messages": 1}\n' * 23)
    daemon.settle()
    first, *_, last = daemon.shown("trajectories")["rejections"]
    assert (first["file"], first["line"]) == ("logs/bad.jsonl", 1) and first["cause"]
    assert last["file"] == "… and 3 more"
    assert not daemon.check("trajectories", "few_records_rejected").passed
    (tmp_path / "logs" / "bad.jsonl").unlink()
    assert daemon.turn(READING) == ["ingest_job"]
    assert daemon.check("trajectories", "few_records_rejected").passed
    assert daemon.shown("trajectories")["rejections"] == "none"


@pytest.mark.parametrize("enabled", ["false", "true"])
def test_a_queue_that_is_not_there_takes_no_rewards(tmp_path, start, later, enabled):
    more = f'[[sources]]\nurl = "sqlite:///absent.db"\n[write_back]\nenabled = {enabled}'
    daemon = start(write_project(tmp_path, more, tasks=1))
    daemon.turn(READING)
    daemon.execute("results_job", asset_selection=[dg.AssetKey("queue_rewards")])
    check = daemon.check("queue_rewards", "queue_takes_rewards")
    assert not check.passed and "absent.db" in check.description
    assert daemon.tick(READING) == []
    with later(120):
        assert len(daemon.tick(READING)) == 1


def test_a_previews_links_lead_to_the_viewer(tmp_path):
    config = load_config(write_project(tmp_path, tasks=1))
    links = {
        "[a](COMPARISON_MATRIX.md#why)": f"[a]({VIEWER}COMPARISON_MATRIX.html#why)",
        "[a](#top)": f"[a]({VIEWER}R.html#top)",
        "[a](index.html#runs?kind=loop)": f"[a]({VIEWER}#runs?kind=loop)",
        "[a](https://example.org/a.md)": "[a](https://example.org/a.md)",
        r"\[a\](b.md)": r"\[a\](b.md)",
    }
    assert {text: preview(config, "R.md", text).value for text in links} == links


def test_figures_are_rounded_and_named_in_words():
    assert figures({"held_out_loss": 0.123456, "gain": None}) == {"held out loss": 0.123}
    shown = table([{"mean_reward": 2 / 3}] * 3, limit=1)
    assert [row.data["mean reward"] for row in shown.records] == [0.667, "… and 2 more"]
