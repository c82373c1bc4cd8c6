"""Which field gives the outcome, and the account of what was read and passed over."""

from pathlib import Path

import pytest

from rl_reward_pipeline.sources.reading import Reading
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.log_builders import Listener, record, says, user, write_lines


def read_folder(folder, *records, **settings):
    write_lines(folder / "log.jsonl", *records)
    reading = Reading(Listener())
    reading.add("logs", LogSource(path=folder, **settings), folder)
    found = reading.finish()
    assert found.rejected == []
    return found.runs, found.accounts[0]


@pytest.mark.parametrize(
    ("fields", "outcome", "field", "others"),
    [
        ({"reward": 0, "passed": False}, 0, "reward", []),
        ({"isCorrect": True}, 1, "isCorrect", []),
        ({"score": 0.92, "passed": True}, 1, "passed", ["score"]),
        ({"score": 7, "max_score": 10}, 0.7, "score", []),
        ({"reward": None, "resolved": False}, 0, "resolved", []),
        ({"evaluation": {"report": {"resolved": True}}}, 1, "evaluation.report.resolved", []),
        ({"rewards": {"reward": 0}}, 0, "rewards.reward", []),
        ({"rewards": {"style": 1}, "evaluation": "correct"}, None, None, ["rewards", "evaluation"]),
        ({"result": "failed"}, 0, "result", []),
        ({"target": False}, 0, "target", []),
        ({"outcome": None, "reward": 0}, None, None, ["reward"]),
        ({"target": "yes", "label": 1, "result": "1"}, None, None, []),
        ({"status": "success", "judge_score": 4}, None, None, ["status", "judge_score"]),
        ({"grade": "B+", "scores": {"toxicity": 0.1}}, None, None, ["grade", "scores"]),
    ],
    ids=str,
)
def test_the_outcomes_field_is_named_and_so_are_its_rivals(
    tmp_path, fields, outcome, field, others
):
    (run,), account = read_folder(tmp_path, record(**fields))
    assert (run.outcome, account.outcomes) == (outcome, {field: 1} if field else {})
    assert [phrase.split('"')[1] for phrase in account.passed_over] == others


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [({}, 1), ({"success_at": 0.8}, 0.9), ({"outcome_name": "judge.stars"}, 4)],
)
def test_settings_choose_among_the_fields(tmp_path, settings, outcome):
    graded = record(score=0.9, passed=True, judge={"stars": 4})
    assert read_folder(tmp_path, graded, **settings)[0][0].outcome == outcome


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ("Error code: 503", None),
        ({"type": "RateLimitError"}, None),
        ("AssertionError: expected 500 rows", 0),
    ],
)
def test_a_servers_error_is_no_zero(tmp_path, error, outcome):
    (run,), account = read_folder(tmp_path, record(reward=0, error=error))
    assert (run.outcome, "server failed" in str(account.lines())) == (outcome, outcome is None)


@pytest.mark.parametrize(
    ("outcomes", "settings", "warns"),
    [
        ((5, 100), {}, True),
        ((0.2, 0.9), {}, True),
        ((5, 100), {"success_at": 1}, False),
        ((-1, 0.5, 1), {}, False),
        ((0, 0), {}, False),
    ],
)
def test_another_scale_points_to_success_at(tmp_path, outcomes, settings, warns):
    _, account = read_folder(tmp_path, *(record(outcome=one) for one in outcomes), **settings)
    assert ["success_at" in warning for warning in account.warnings] == [True] * warns


def test_what_a_side_table_gave_and_did_not_give(tmp_path):
    table = write_lines(tmp_path / "grades.csv", "id,score,passed", "7.0,0.9,yes", "b,0.2,no")
    runs, account = read_folder(tmp_path, record(id="007"), record(id="B"), outcomes=table)
    assert [run.outcome for run in runs] == [1, None]
    assert account.lines() == [
        "logs: 2 runs and 4 steps in 1 file, read as native; 1 with an outcome, "
        "from the table's passed",
        "  passed over runs with no outcome in the side table (1)",
        '  passed over the column "score", which outcome_name could make the outcome (1)',
        "  passed over rows of the side table whose id no run has (1)",
    ]


def test_every_file_that_is_not_read_is_named(tmp_path):
    names = ["README", "plan.md", "plot.png", ".old.jsonl", ".cache/a.jsonl"]
    names += ["trial/result.json", "trial/agent/log.txt"]  # of Harbor, without a trajectory
    for name in names:
        write_lines(tmp_path / name, "Some words.")
    _, account = read_folder(tmp_path, record())
    named = [name for own in account.files_passed_over.values() for name in own]
    assert sorted(named) == sorted({Path(name).parts[0] for name in names})
    assert any("Markdown" in line and "plan.md" in line for line in account.lines())


def test_a_run_in_which_the_agent_never_speaks_is_pointed_out(tmp_path):
    _, account = read_folder(tmp_path, record(user()), record(user(), says()))
    assert account.warnings == [
        "logs: there are no steps in 1 run: no message has the agent's role."
    ]


def test_the_account_stays_short_and_holds_no_secret(tmp_path):
    fields = [{f"score_{n} password=hunter2Xq": 1} for n in range(300)]
    _, account = read_folder(tmp_path, *(record(**one) for one in fields))
    assert (len(account.lines()), sum(account.passed_over.values())) == (22, 300)
    assert "hunter2Xq" not in repr(account)
