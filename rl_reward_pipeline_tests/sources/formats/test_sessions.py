"""What is one run, and one step, where a harness copies, splits or annotates its logs."""

import gzip

import pytest

from rl_reward_pipeline.api import read_runs
from rl_reward_pipeline.sources.logs import log_files
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.formats.examples import (
    EXAMPLES,
    TOOL_RESULT,
    TOOL_USE,
    inspect_log,
    sample,
    text,
)
from rl_reward_pipeline_tests.sources.log_builders import (
    calls,
    only_run,
    passed_over,
    read,
    record,
    result,
    runs_in,
    says,
    statuses,
    user,
    write_lines,
)


def line(second, message, session="s", **fields):
    stamp = f"2026-01-01T00:00:0{second}Z"
    known = {"uuid": f"u{second}", "timestamp": stamp, "sessionId": session}
    return {"type": message["role"], "message": message} | known | fields


DELEGATES = TOOL_USE | {"input": {"subagent_type": "scout", "prompt": "Look."}}
SESSION = [
    line(0, user()),
    line(1, says([DELEGATES])),
    line(4, user([TOOL_RESULT])),
    line(5, says()),
]
SUBAGENT = [
    line(second, message, isSidechain=True, agentId="a")
    for second, message in [(2, user("Look.")), (3, says("Found."))]
]


@pytest.mark.parametrize("place", ["s/subagents/agent-a.jsonl", "agent-a.jsonl"])
def test_a_subagents_file_is_part_of_its_session(tmp_path, place):
    write_lines(tmp_path / place, *SUBAGENT[:1])
    session = write_lines(tmp_path / "s.jsonl", *SESSION)
    before = log_files(LogSource(path=session), tmp_path)
    write_lines(tmp_path / place, *SUBAGENT)
    assert log_files(LogSource(path=session), tmp_path) != before
    (run,) = runs_in(tmp_path)
    assert ([step.agent for step in run.steps], statuses(run)) == ([None, "scout", None], "fuu")
    session.unlink()
    assert [len(run.steps) for run in runs_in(tmp_path)] == [1]


def test_a_subagents_file_is_not_followed_out_of_the_folder(tmp_path):
    outside = write_lines(tmp_path / "private.jsonl", *SUBAGENT)
    write_lines(tmp_path / "logs/s.jsonl", *SESSION)
    (tmp_path / "logs/agent-a.jsonl").symlink_to(outside)
    (run,), _ = read(tmp_path / "logs")
    assert len(run.steps) == 2


def test_a_session_that_is_resumed_under_a_new_id_is_one_run(tmp_path):
    write_lines(tmp_path / "s.jsonl", *SESSION)
    copied = [one | {"sessionId": "t"} for one in SESSION]
    write_lines(tmp_path / "t.jsonl", *copied, line(6, user(), "t"), line(7, says("More."), "t"))
    assert [len(run.steps) for run in read_runs(tmp_path)] == [3]


def test_a_session_that_ends_in_a_servers_error_is_not_the_agents_fault(tmp_path):
    note = says([text("API Error: 529")], model="<synthetic>")
    run = only_run(tmp_path, *SESSION, line(6, note, isApiErrorMessage=True))
    assert (len(run.steps), run.agent_at_fault, run.error) == (2, False, "API Error: 529")


def test_notes_from_the_harness_are_not_the_users_words(tmp_path):
    run = only_run(tmp_path, line(9, user("Caveat."), isMeta=True), *SESSION)
    assert run.prompt == "Count the rows."


def test_each_step_of_a_harbor_trial_is_a_task_with_its_own_reward(tmp_path):
    rewards = {"build": 1, "test": 0}
    steps = [
        {"step_name": name, "verifier_result": {"rewards": {"reward": reward}}}
        for name, reward in rewards.items()
    ]
    whole = {"task_name": "t", "verifier_result": {"rewards": {"reward": 0.5}}}
    write_lines(tmp_path / "result.json", whole | {"step_results": steps})
    for name in rewards:
        write_lines(tmp_path / f"steps/{name}/agent/trajectory.json", *EXAMPLES["atif"])
    assert {run.task_id: run.outcome for run in runs_in(tmp_path)} == {"t/build": 1, "t/test": 0}


@pytest.mark.parametrize(
    ("code", "words", "status"), [(2, "", "f"), (0, "Error: x", "o"), (None, "Error: x", "f")]
)
def test_an_older_inspect_log_keeps_the_exit_code_within_the_tools_event(
    tmp_path, code, words, status
):
    ran = sample()
    ran["messages"][2] = result("1", words) | {"function": "bash"}
    executed = {"event": "sandbox", "action": "exec", "result": code}
    ran["events"] = [{"event": "tool", "id": "1", "events": [executed]}]
    assert statuses(only_run(tmp_path, inspect_log(ran)))[0] == status


def test_an_inspect_score_after_a_servers_error_is_no_outcome(tmp_path):
    failed = sample(match="I") | {"error": {"message": "RateLimitError('slow down')"}}
    assert only_run(tmp_path, inspect_log(failed)).outcome is None


def test_a_format_error_whose_reply_was_logged_adds_no_step(tmp_path):
    complaint = user("One command, please.") | {"extra": {"interrupt_type": "FormatError"}}
    log = {"trajectory_format": "mini-swe-agent-1", "messages": [user(), says(), complaint, says()]}
    assert statuses(only_run(tmp_path, log)) == "fu"


@pytest.mark.parametrize("place", ["s/subagents/agent-a.jsonl", "agent-a.jsonl"])
def test_a_subagents_file_stays_with_a_session_that_is_renamed_and_packed(tmp_path, place):
    for name, lines in [(place, SUBAGENT), ("monday.jsonl", SESSION)]:
        plain = write_lines(tmp_path / name, *lines)
        plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
        plain.unlink()
    assert [len(run.steps) for run in runs_in(tmp_path)] == [3]


def test_a_resumed_session_may_change_its_id_after_the_copied_lines(tmp_path):
    write_lines(tmp_path / "s.jsonl", *SESSION)
    more = [line(6, user(), "t", parentUuid="u5"), line(7, says("More."), "t", parentUuid="u6")]
    write_lines(tmp_path / "t.jsonl", {"type": "mode", "sessionId": "t"}, *SESSION, *more)
    assert [len(run.steps) for run in read_runs(tmp_path)] == [3]


def test_a_session_whose_start_is_missing_is_named(tmp_path):
    rest = write_lines(tmp_path / "s.jsonl", line(6, user(), parentUuid="u5"), line(7, says()))
    assert "starts of sessions" in passed_over(rest)


def test_snapshots_of_one_conversation_are_one_run(tmp_path):
    chat = [user(), calls("c1"), result("c1"), says()]
    growing = [record(*chat[:end], conversation_id="c") for end in (2, 4)]
    another = record(user("Other."), says(), conversation_id="c")
    log = write_lines(tmp_path / "log.jsonl", *growing, another, record(*chat, conversation_id="d"))
    assert [len(run.steps) for run in read_runs(log)] == [2, 1, 2]


def test_the_requests_that_a_proxy_recorded_are_one_run(tmp_path):
    chat = [user(), calls("c1"), result("c1"), calls("c2"), result("c2"), says()]
    exchanges = [
        {"request": {"messages": chat[:at]}, "response": {"choices": [{"message": chat[at]}]}}
        for at in (1, 3, 5)
    ]
    log = write_lines(tmp_path / "log.jsonl", *exchanges)
    assert [len(run.steps) for run in read_runs(log)] == [3]


def test_gemini_clis_stream_joins_the_pieces_of_a_reply(tmp_path):
    events = [
        {"type": "init", "session_id": "g", "model": "gemini"},
        {"type": "message"} | user(),
        {"type": "message"} | says("I will", delta=True),
        {"type": "message"} | says(" look.", delta=True),
        {"type": "tool_use", "tool_name": "glob", "tool_id": "1", "parameters": {}},
        {"type": "tool_result", "tool_id": "1", "status": "error", "error": {"message": "no"}},
        {"type": "error", "severity": "warning", "message": "Loop detected"},
        {"type": "message"} | says("None.", delta=True),
        {"type": "result", "status": "success", "stats": {}},
    ]
    run = only_run(tmp_path, *events)
    assert [step.text for step in run.steps] == ["I will look.", "None."]
    assert (statuses(run), run.outcome, run.agent, run.error) == ("fu", None, "gemini", None)
    crash = {"status": "error", "error": {"message": "503"}}
    assert not only_run(tmp_path, *events[:-1], events[-1] | crash).agent_at_fault


def test_evaluations_in_a_file_without_their_spans_are_named(tmp_path):
    score = {"key": "gen_ai.evaluation.score.value", "value": {"doubleValue": 1}}
    records = [{"traceId": "ab", "attributes": [score]}]
    log = write_lines(
        tmp_path / "logs.jsonl", {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    )
    assert read(log) == ([], [])
    assert passed_over(log).startswith("evaluations whose trace is in another file")
