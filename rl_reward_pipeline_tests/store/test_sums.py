"""Sums kept by day say what the runs say, however the store came to be as it is."""

import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime

import msgspec
import pytest
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import QueueAttempt
from rl_reward_pipeline.diagnosis.ranking import rank_kinds
from rl_reward_pipeline.model.agent_credit import agent_shares, teamwork
from rl_reward_pipeline.pipeline.agent_credit import credit_agents
from rl_reward_pipeline.pipeline.report import gather, keep_report_sums, stored_kinds
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.day_totals import COVERAGE, SCORED_RUNS, count_undiagnosed
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.encoded_runs import EncodedRun
from rl_reward_pipeline.store.forget import Selection, forget_runs
from rl_reward_pipeline.store.model_diagnoses import failed_run_states, save_model_diagnoses
from rl_reward_pipeline.store.scored_runs import iter_scored_tasks
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.store.sums import by_day, keep_sums, overall
from rl_reward_pipeline.store.totals import WrongRows, totals, wrong_rows
from rl_reward_pipeline.store.trajectories import delete_runs, save_runs
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def folder(tmp_path, store_url):
    write_config(tmp_path, store_url=store_url)
    write_log(tmp_path, history())
    return tmp_path


def rows_of(store, query):
    with store.read() as connection:
        return sorted(map(tuple, connection.execute(query)))


def random_run(chance):
    """Few ids, tasks and families on more days, so that they meet and replace each other."""
    number, task = chance.randrange(40), chance.randrange(5)
    steps = [
        shell_step(f"cat {chance.choice('ab')}", "No such file", failed=chance.random() < 0.5)
        for _ in range(chance.randrange(6))
    ]
    fields = {
        "task_id": f"task-{task}",
        "outcome": chance.choice([0, 0, 0.5, 1, None]),
        "agent": chance.choice(["ann", "bo", None]),
        "finished_at": chance.choice([None, *(NOW.replace(2025, m) for m in range(1, 13))]),
    }
    if number % 2:
        fields |= {"task_id": str(task), "parent_family": str(chance.randrange(2))}
        fields |= {"queue_attempt": QueueAttempt("q", number, "failed")}
    run_id = {0: "0", 2: "1"}.get(number, f"run-{number}")  # two logged runs have a family's id
    return make_run(run_id, steps, **fields)


def change_something(project, chance):
    store = project.store
    ids = [run_id for (run_id,) in rows_of(store, sa.select(schema.trajectories.c.id))]
    match chance.choice([*["store", "score", "diagnose"] * 2, "drop", "forget"]):
        case "store":
            store_runs(store, [random_run(chance) for _ in range(chance.randrange(1, 4))])
        case "score":
            shape_outcomes(project)
            score_stale(project, Days(date(2025, chance.randrange(1, 13), 1)))
        case "diagnose":
            one = chance.choice([one for one in load_diagnoses(store) if one.step is not None])
            answer = replace(one, kind=chance.choice(["loop", "gave_up"]), by="model", fix="Look.")
            save_model_diagnoses(store, [answer], failed_run_states(store), "asker")
        case "drop":
            with store.write() as connection:
                delete_runs(store, connection, [chance.choice(ids)])
        case "forget":
            forget_runs(store, Selection(frozenset([chance.choice(ids)])), [])


def store_runs(store, runs):
    with store.write() as connection:
        save_runs(store, connection, [EncodedRun.of(run, "log") for run in runs], NOW)


def all_that_is_kept(project):
    keep_report_sums(project)
    keep_sums(project.store, COVERAGE)
    wrong_rows(project.store)
    sums, credits = schema.day_sums, schema.agent_credits
    # Errors are kept only for the days that have scored runs.
    in_use = sums.c.day.in_(sa.select(schema.trajectories.c.day)), sums.c.name != "errors"
    kept = rows_of(project.store, sa.select(*sums.c["name", "day", "body"]).where(*in_use))
    kept = [(name, day, msgspec.msgpack.decode(body)) for name, day, body in kept]
    return kept, rows_of(project.store, sa.select(credits)), gather(project).errors


def assert_the_report_says_what_the_runs_do(project):
    report, store = gather(project), project.store
    sequence = dict(rows_of(store, sa.select(*schema.trajectories.c["id", "sequence"])))
    scored = (run for task in iter_scored_tasks(store) for run in task)
    runs = sorted(scored, key=lambda run: sequence[run.trajectory.id])
    assert report.sums.outcomes == Counter(run.trajectory.label for run in runs)
    assert totals(store).trajectories == len(sequence) == len(runs) + report.unscored
    stored = rows_of(store, sa.select(*schema.trajectories.c["id", "label"]))
    diagnosed = {run.trajectory.id for run in runs if run.diagnosis}
    assert count_undiagnosed(store) == sum(a not in diagnosed and b == "failure" for a, b in stored)
    for summed, listed in zip(report.kinds, rank_kinds(load_diagnoses(store)), strict=True):
        assert summed.summary() | {"examples": None} == listed.summary() | {"examples": None}
    shares = list(agent_shares(map(teamwork, runs), project.config.agent_credit))
    for one in report.agents:
        assert one.credit == pytest.approx(sum(s.credit for s in shares if s.agent == one.agent))
    rows = sorted((share.unit, share.agent, share.credit) for share in shares)
    return [(unit, agent, pytest.approx(credit)) for unit, agent, credit in rows]


def test_sums_brought_up_to_date_equal_sums_made_from_nothing(folder, store_url):
    chance = random.Random(1 if store_url else 2)
    with open_project(folder) as project:
        store_runs(project.store, [random_run(chance) for _ in range(40)])
        score_stale(project)
        all_that_is_kept(project)
        for _ in range(8 if store_url else 24):
            change_something(project, chance)
            shares = assert_the_report_says_what_the_runs_do(project)
            updated = all_that_is_kept(project)
            with project.store.write() as connection:
                connection.execute(schema.day_sums.delete())
                connection.execute(schema.agent_credits.delete())
            assert all_that_is_kept(project) == updated
            assert updated[1] == shares != []


def test_a_task_counts_once_for_each_kind_though_its_attempts_are_on_several_days(tmp_path):
    slip = [("cat x", "cat: x: No such file or directory")]
    failed = {"task_id": "task", "outcome": 0}
    days = (f"2025-12-0{day}T10:00:00Z" for day in (1, 2, 3))
    write_config(tmp_path)
    write_log(tmp_path, [record(day, slip, finished_at=day, **failed) for day in days])
    run_stages(tmp_path)
    with open_project(tmp_path) as project:
        assert [(one.runs, one.tasks) for one in stored_kinds(project)] == [(3, 1)]
        answer = replace(load_diagnoses(project.store)[0], kind="invented_fact", by="model")
        save_model_diagnoses(project.store, [answer], failed_run_states(project.store), "asker")
        assert [(one.runs, one.tasks) for one in stored_kinds(project)] == [(2, 1), (1, 1)]


def test_only_a_changed_day_is_added_up_again_and_reading_writes_nothing(folder):
    asked = []

    def add_up(connection, days):
        asked.append([day.day for day in sorted(days)])
        SCORED_RUNS.add_up(connection, days)

    measure = replace(SCORED_RUNS, add_up=add_up)
    run_stages(folder)
    with open_project(folder) as project:
        keep_sums(project.store, measure)
        keep_sums(project.store, measure)
    write_log(folder, [record("late", [("ls", "")], finished_at="2025-12-02T10:00:00Z")], "b.jsonl")
    run_stages(folder)
    with open_project(folder) as project, project.store.read() as connection:
        days = by_day(connection, measure)
        assert overall(connection, measure).counts.runs == 19
    assert {day.day: own.counts.runs for day, own in days.items()} == {1: 6, 2: 7, 3: 6}
    assert asked == [[1, 2, 3], [2], [2]]


def test_each_agent_has_its_runs_and_the_credits_sum_to_the_outcomes(folder):
    run_stages(folder)
    with open_project(folder) as project:
        records = credit_agents(project)
    assert [(one.agent, one.runs) for one in records] == [("agent-0", 12), ("agent-1", 6)]
    assert sum(one.credit for one in records) == pytest.approx(sum(r["outcome"] for r in history()))


def test_forgetting_leaves_nothing_of_a_run_in_the_sums(folder):
    slip = [("cat x", "cat: x: No such file or directory")]
    write_log(folder, [record("private", slip, outcome=0, agent="secret")], "b.jsonl")
    run_stages(folder)
    with open_project(folder) as project:
        assert all(word in repr(all_that_is_kept(project)) for word in ("private", "secret"))
        forget_runs(project.store, Selection(frozenset(["private"])), [])
        assert rows_of(project.store, sa.select(schema.day_sums)) == []
        kept = repr(all_that_is_kept(project))
    assert "agent-0" in kept
    assert "private" not in kept and "secret" not in kept


def test_the_checks_notice_wrong_rows_of_a_day_that_has_changed(folder):
    run_stages(folder)
    with open_project(folder) as project:
        assert wrong_rows(project.store) == WrongRows(0, 0)
    write_log(folder, [record("new", [("ls", "a"), ("pwd", "/")])], "b.jsonl")
    run_stages(folder)
    with open_project(folder) as project:
        with project.store.write() as connection:
            wrong = schema.step_rows.update().where(schema.step_rows.c.trajectory_id == "new")
            connection.execute(wrong.values(reward=1.5, credit=0.9))
        assert wrong_rows(project.store) == wrong_rows(project.store) == WrongRows(2, 1)
