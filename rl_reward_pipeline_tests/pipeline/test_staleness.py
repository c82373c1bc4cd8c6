from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.trajectory import StepScore
from rl_reward_pipeline.pipeline import scanning
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.score import Shard, day_ranges, score_stale, stale_days
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.scorers.process import ProcessScorer
from rl_reward_pipeline.store.scored_runs import lineages_in_use
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.totals import totals
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

STEPS = [("ls", "a.csv"), ("cat a.csv", "1")]


@pytest.fixture
def folder(tmp_path, store_url):
    write_config(tmp_path, store_url=store_url)
    write_log(tmp_path, history())
    assert run_stages(tmp_path) == 18
    return tmp_path


def never(*arguments):
    raise AssertionError("this should not have been needed")


def test_a_second_run_parses_and_scores_nothing(folder, monkeypatch):
    monkeypatch.setattr(scanning, "scan_log", never)
    assert run_stages(folder) == 0


def test_a_rewritten_file_with_the_same_runs_scores_nothing(folder):
    write_log(folder, reversed(list(history())))
    assert run_stages(folder) == 0


@pytest.mark.parametrize("finished_at", ["2019-03-01T00:00:00Z", None, "2999-01-01T00:00:00Z"])
def test_a_late_undated_or_future_run_is_scored_alone(folder, finished_at):
    write_log(folder, [record("extra", STEPS, finished_at=finished_at)], "extra.jsonl")
    with open_project(folder) as project:
        ingest(project)
        late = finished_at is not None and finished_at < "2020"
        day = project.config.automation.first_day if late else datetime.now(UTC).date()
        assert stale_days(project) == {day: 1}
        assert score_stale(project, Days(day, day)) == 1
        assert stale_days(project) == {}


def test_a_new_attempt_rescores_only_its_own_task(folder):
    write_log(folder, [record("t0-9", STEPS, task_id="t0")], "extra.jsonl")
    assert run_stages(folder) == 4


def test_a_changed_record_replaces_the_stored_one_and_leaves_its_old_task(folder):
    write_log(folder, [record("t0-1", STEPS, task_id="t1")], "z.jsonl")
    assert run_stages(folder) == 2 + 4
    own = [row for row in stored_rows(folder) if row.trajectory_id == "t0-1"]
    assert [(row.task_id, row.step_index) for row in own] == [("t1", 0), ("t1", 1)]


def test_runs_stay_when_their_file_goes(folder):
    before = stored_rows(folder)
    (folder / "logs" / "runs.jsonl").unlink()
    assert run_stages(folder) == 0
    assert stored_rows(folder) == before


def test_a_new_scorer_version_rescores_all_with_that_scorer_alone(folder, monkeypatch):
    monkeypatch.setattr(ProcessScorer, "version", ProcessScorer.version + 1)
    monkeypatch.setattr(HindsightScorer, "score", never)
    assert run_stages(folder) == 18
    with open_project(folder) as project:
        (lineage,) = lineages_in_use(project.store)
    assert lineage.scorers["process"].version == ProcessScorer.version


def test_another_default_scorer_rescores_all(folder, store_url):
    before = stored_rows(folder)
    write_config(folder, '[scorers]\ndefault = "process"', store_url)
    assert run_stages(folder) == 18
    after = stored_rows(folder)
    assert [row.scores for row in after] == [row.scores for row in before]
    assert [row.reward for row in after] != [row.reward for row in before]


def test_models_are_frozen_until_the_history_has_doubled(folder):
    write_log(folder, list(history(prefix="u"))[:17], "more.jsonl")
    assert run_stages(folder) == 17
    write_log(folder, history(prefix="u"), "more.jsonl")
    assert run_stages(folder) == 36


def test_a_scorer_that_failed_is_asked_again_on_the_next_run(folder, monkeypatch):
    def down(self, tasks, model):
        failure = StepScore.unscored("the server is down", try_again=True)
        return {run.id: [failure] * len(run.steps) for task in tasks for run in task}

    write_log(folder, [record("extra", STEPS)], "extra.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr(ProcessScorer, "score", down)
        assert run_stages(folder) == 1
    assert stored_rows(folder)[0].scores["process"] is None
    assert stored_rows(folder)[0].reward is not None
    assert run_stages(folder) == 1
    assert stored_rows(folder)[0].scores["process"] is not None
    assert run_stages(folder) == 0


def test_a_task_that_changes_while_it_is_scored_stays_stale(folder, monkeypatch):
    write_log(folder, [record("extra", STEPS)], "extra.jsonl")
    score = ProcessScorer.score

    def score_during_an_ingest(self, tasks, model):
        write_log(folder, [record("extra", STEPS[:1])], "extra.jsonl")
        with open_project(folder) as other:
            ingest(other)
        return score(self, tasks, model)

    with monkeypatch.context() as patch:
        patch.setattr(ProcessScorer, "score", score_during_an_ingest)
        assert run_stages(folder) == 0
    assert run_stages(folder) == 1
    assert sum(row.trajectory_id == "extra" for row in stored_rows(folder)) == 1


def test_shards_and_days_give_the_rows_of_one_pass(tmp_path, store_url):
    for name, url in (("whole", None), ("parts", store_url)):
        write_config(tmp_path / name, store_url=url)
        write_log(tmp_path / name, history())
    run_stages(tmp_path / "whole")
    with open_project(tmp_path / "parts") as project:
        ingest(project)
        train(project)
        days = [Days(day, day) for day in stale_days(project)]
        counts = [score_stale(project, day, Shard(index, 3)) for day in days for index in range(3)]
    assert sum(counts) == 18
    assert max(counts) < 18
    assert stored_rows(tmp_path / "parts") == stored_rows(tmp_path / "whole")


def test_an_extra_scorer_joins_the_scores_and_makes_nothing_stale(folder):
    before = stored_rows(folder)
    with open_project(folder) as project:
        assert score_stale(project, extra_scorers=["at_grpo"]) == 18
    after = stored_rows(folder)
    assert set(after[0].scores) == {"at_grpo", "hindsight", "process"}
    assert [replace(row, scores={}) for row in after] == [replace(r, scores={}) for r in before]
    assert run_stages(folder) == 0


def test_hard_text_is_stored_and_scored(folder):
    printed = "nul \x00 lone \ud83d " + "long " * 600_000
    records = [record("odd\x00\ud800", [("cat x", printed)], agent="a\x00"), record("none", [])]
    write_log(folder, [*records, record("x" * 5000, STEPS)], "odd.jsonl")
    assert run_stages(folder) == 2
    with open_project(folder) as project:
        counts = totals(project.store)
    assert (counts.trajectories, counts.steps, counts.rejected) == (20, 55, 1)
    assert stored_rows(folder)[0].reward is not None


@settings(derandomize=True)
@given(st.sets(st.dates(date(2025, 1, 1), date(2025, 6, 1))))
def test_ranges_cover_each_day_once_and_span_at_most_a_month(days):
    ranges = day_ranges(sorted(days))
    assert all(sum(one.first <= day <= one.last for one in ranges) == 1 for day in days)
    assert all((one.last - one.first).days < 31 for one in ranges)
