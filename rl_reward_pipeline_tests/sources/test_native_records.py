import json
from datetime import UTC, datetime

import pytest

from rl_reward_pipeline_tests.sources.log_builders import (
    calls,
    only_run,
    read,
    record,
    result,
    runs_in,
    says,
    statuses,
    user,
    write_lines,
)


def test_a_step_is_an_assistant_message_with_what_came_back(tmp_path):
    messages = user(), calls("1"), result("1"), says(name="checker"), user("Thanks.")
    run = only_run(tmp_path, record(*messages, id=7, task_id=3.0, agent="crew"))
    assert (run.id, run.task_id, run.prompt) == ("7", "3", "Count the rows.")
    assert [(step.agent, step.result, step.reply) for step in run.steps] == [
        ("crew", "a.txt", None),
        ("checker", None, "Thanks."),
    ]


def test_results_find_their_calls_when_ids_repeat_or_come_out_of_order(tmp_path):
    messages = [calls("x"), calls("x", "y"), result("y", "Y"), result("x", "X"), calls("x", "x")]
    run = only_run(tmp_path, record(*messages, result("x", "1"), result("x", "2")))
    answers = [[call.result for call in step.calls] for step in run.steps]
    assert answers == [[None], ["X", "Y"], ["1", "2"]]


def test_a_bare_list_of_messages_is_one_run(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(record()["messages"], indent=2))
    assert [statuses(run) for run in runs_in(tmp_path)] == ["ou"]
    write_lines(tmp_path / "chat.json", [user(), says("a")], [user(), says("b")])
    assert len(runs_in(tmp_path)) == 2


@pytest.mark.parametrize(
    ("stated", "outcome", "label"),
    [
        *((one, 1, "success") for one in (True, "true", "TRUE", "1", 1, "Solved.", "WAHR", "100%")),
        *((one, 0, "failure") for one in (False, "false", "0", "NOT_RESOLVED", "0/3", "❌")),
        *((one, None, "unknown") for one in (None, "", "#N/A", "error")),
        *((one, 0.5, "failure") for one in ("0,5", "50,0 %", "5 out of 10", {"value": 0.5})),
        (-2, -2, "failure"),
        (0.9999999999999998, 0.9999999999999998, "success"),
    ],
)
def test_outcomes_as_people_write_them(tmp_path, stated, outcome, label):
    run = only_run(tmp_path, record(outcome=stated))
    assert (run.outcome, run.label) == (outcome, label)


@pytest.mark.parametrize("role", [" Assistant", "assistant.", "\uff41ssistant"])
def test_a_role_as_people_type_it(tmp_path, role):
    assert len(only_run(tmp_path, record(user(), says(role=role))).steps) == 1


def test_success_at_moves_the_line(tmp_path):
    assert only_run(tmp_path, record(outcome=0.5), success_at=0.5).succeeded


def test_a_run_without_steps_is_kept(tmp_path):
    run = only_run(tmp_path, {"messages": [], "outcome": 0})
    assert (run.steps, run.outcome) == ((), 0)


@pytest.mark.parametrize(
    "stated",
    [
        *("2026-03-25T09:30:00Z", "2026-03-25 09:30", "2026-03-25T11:30:00+02:00"),
        *("2026/03/25 09:30:00 UTC", "25.03.2026 09:30", "3/25/2026 9:30 AM", "20260325093000"),
        *("Wed, 25 Mar 2026 09:30:00 GMT", "March 25, 2026 5:30am EDT"),
        *("2026-03-25 11:30 UTC+2", "2026-03-25 04:30 GMT-05:00", "2026-03-25 01:30 PST"),
        *("2026-03-25T15:00UTC+5:30", "25-Mar-2026 09:30", "2026-03-25T10:30+01:00[Europe/Oslo]"),
        "Wed Mar 25 2026 11:30:00 GMT+0200 (Eastern European Standard Time)",
        *(1774431000, 1774431000000, "1774431000.0"),
    ],
)
def test_times_as_people_write_them(tmp_path, stated):
    run = only_run(tmp_path, record(finished_at=stated))
    assert run.finished_at == datetime(2026, 3, 25, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["CET+1", "EST-5", "IST", "CST"])
def test_an_ambiguous_zone_is_refused(tmp_path, zone):
    path = write_lines(tmp_path / "log.jsonl", record(finished_at=f"2026-03-25 09:30 {zone}"))
    assert "ambiguous" in read(path)[1][0].cause


def test_an_ambiguous_date_is_never_guessed(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", record(finished_at="01/02/2026"))
    assert "day_first" in read(path)[1][0].cause
    assert runs_in(path, day_first=True)[0].finished_at.month == 2
    assert runs_in(path, day_first=False)[0].finished_at.month == 1


def test_derived_ids_outlast_added_lines_and_a_late_outcome(tmp_path):
    first = only_run(tmp_path, record())
    path = write_lines(tmp_path / "log.jsonl", record(says("New.")), record(outcome=1))
    assert runs_in(path)[1].id == first.id == first.task_id


def test_equal_records_are_different_runs_in_one_file_and_in_many(tmp_path):
    for name in ("a/log.jsonl", "b/log.jsonl"):
        write_lines(tmp_path / name, record(), record())
    for root in (tmp_path, tmp_path / "elsewhere"):
        assert len({run.id for run in runs_in(tmp_path, root=root)}) == 4


def test_a_task_prefix_keeps_two_sources_tasks_apart(tmp_path):
    assert only_run(tmp_path, record(task_id=0), task_prefix="retail/").task_id == "retail/0"


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "target"),
    [
        ("execute_bash", {"command": "ls"}, "bash", "execute_bash"),
        ("runSQL", {"query": "SELECT 1"}, "sql", "runSQL"),
        ("Edit", {"file_path": "a.py", "old_string": "x"}, "search_replace", "a.py"),
        ("write_file", {"path": "a.py", "content": "x"}, "file_write", "a.py"),
        ("str_replace_editor", {"path": "a.py"}, "tool_call", "str_replace_editor"),
        ("search_flights", {"query": "Oslo"}, "tool_call", "search_flights"),
    ],
)
def test_kind_and_target(tmp_path, name, arguments, kind, target):
    (step,) = only_run(tmp_path, record(calls("1", name=name, **arguments))).steps
    assert (step.kind, step.target) == (kind, target)


def test_the_logs_own_flag_beats_the_text(tmp_path):
    quoting = result("1", "Error: the file's first line") | {"is_error": False}
    assert statuses(only_run(tmp_path, record(calls("1"), quoting))) == "o"


def test_the_records_keys_may_be_spelled_as_a_table_would(tmp_path):
    fields = {"ID": "a", "taskId": "t", "Outcome": 0, "Finished At": "2026-01-02"}
    run = only_run(tmp_path, {"Messages": [user(), says()], **fields})
    assert (run.id, run.task_id, run.outcome, run.finished_at.day) == ("a", "t", 0, 2)


@pytest.mark.parametrize("holder", ["metadata", "artifact"])
def test_an_exit_code_may_lie_beside_a_results_text(tmp_path, holder):
    answer = result("1") | {holder: {"exitCode": 1}}
    assert only_run(tmp_path, record(user(), calls("1"), answer)).steps[0].status == "failed"


@pytest.mark.parametrize(
    "fields",
    [
        {"invalidated": True},
        {"reward_valid": False},
        {"error_message": "503 Service Unavailable"},
        {"info": {"error": "RateLimitError"}},
    ],
    ids=str,
)
def test_a_zero_that_its_record_explains_away_is_no_outcome(tmp_path, fields):
    assert only_run(tmp_path, record(reward=0, **fields)).outcome is None
    assert only_run(tmp_path, record(reward=0, error_message="wrong total")).outcome == 0


@pytest.mark.parametrize(
    "messages",
    [
        [{"toolCalls": [{"id": "1", "name": "f"}]}, {"role": "tool", "content": "Error: no"}],
        [{"content": [{"type": "toolCall", "name": "f"}]}, {"role": "toolResult", "isError": True}],
        [{"tool_calls": [{"name": "f", "result": "Error: no"}]}],
    ],
    ids=["camel case", "blocks", "result within the call"],
)
def test_other_spellings_of_a_call_that_failed(tmp_path, messages):
    asks, *answers = messages
    last = {"role": "assistant", "content": "None.", "tool_calls": float("nan")}
    run = only_run(tmp_path, record(user(), {"role": "assistant"} | asks, *answers, last))
    assert [(len(step.calls), step.status) for step in run.steps] == [(1, "failed"), (0, "unknown")]


def test_a_result_within_its_call_may_also_come_as_a_message(tmp_path):
    asks = calls("1", "2")
    asks["tool_calls"][0]["result"] = "one"
    (step,) = only_run(tmp_path, record(user(), asks, result("1", "one"), result("2", "two"))).steps
    assert ([call.result for call in step.calls], step.replies) == (["one", "two"], ())


def test_autogens_results_of_several_calls_lie_in_one_message(tmp_path):
    answers = [result("1", "one"), result("2", "Error: no")]
    both = {"role": "tool", "content": "one\n\nError: no", "tool_responses": answers}
    (step,) = only_run(tmp_path, record(user(), calls("1", "2"), both)).steps
    assert ([call.result for call in step.calls], step.status) == (["one", "Error: no"], "failed")
