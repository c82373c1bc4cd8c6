"""What is particular to one dialect, or to one envelope around messages."""

import json
import tomllib

import pytest

from rl_reward_pipeline_tests.sources.formats.examples import CHAT, text
from rl_reward_pipeline_tests.sources.formats.more_examples import (
    CLI_HEADER,
    DIALECTS,
    HERMES,
    MARKUP,
    MORE_EXAMPLES,
    RESPONSES,
    cli_message,
    codex_line,
    content,
    hands,
    simulation,
    ui_tool,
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


def test_results_without_ids_pair_by_name_and_then_by_order(tmp_path):
    asked = [{"function_call": {"name": name}} for name in "aab"]
    answers = [
        {"function_response": {"name": name, "response": {"result": words}}}
        for name, words in [("b", "third"), ("a", "first"), ("a", "second")]
    ]
    run = only_run(tmp_path, {"contents": [content("model", *asked), content("user", *answers)]})
    assert [call.result for call in run.steps[0].calls] == ["first", "second", "third"]


@pytest.mark.parametrize(
    "flag", [{"isError": True}, {"exit_code": 3}, {"success": False}, {"status": "failed"}]
)
def test_a_flag_beside_a_mild_result_counts(tmp_path, flag):
    assert statuses(only_run(tmp_path, record(calls("1"), result("1") | flag))) == "f"


def test_a_result_that_is_written_twice_fails_no_later_step(tmp_path):
    failure = result("1", "Error: no such table")
    run = only_run(tmp_path, record(calls("1"), failure, calls("2"), failure, result("2")))
    assert statuses(run) == "fo"


def test_an_unknown_role_is_named(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", record(user(), {"role": "critic", "content": "No."}))
    assert '"critic"' in passed_over(path)


def test_ui_messages_without_markers_break_after_a_result(tmp_path):
    parts = text("Looking."), ui_tool(state="output-available", output="a.txt"), text("Done.")
    run = only_run(tmp_path, record(content("assistant", *parts)))
    assert [(step.text, step.result) for step in run.steps] == [
        ("Looking.", "a.txt"),
        ("Done.", None),
    ]


def test_a_worked_example_is_neither_a_step_nor_the_task(tmp_path):
    prompt = f"{MARKUP}\n--------- NEW TASK DESCRIPTION ---------\nCount."
    finish = says("<function=finish>\n</function>")
    run = only_run(tmp_path, record(user(prompt), finish, user("One more thing.")))
    (step,) = run.steps
    assert (run.prompt, step.result, step.reply) == ("Count.", None, "One more thing.")


@pytest.mark.parametrize("words", [HERMES, "Write <function=name> to call it."])
def test_markup_that_nothing_ran_stays_text(tmp_path, words):
    (step,) = only_run(tmp_path, record(user(), says(words), user("Thanks."))).steps
    assert (step.text, step.calls) == (words, ())


def test_people_with_names_are_no_group_of_agents(tmp_path):
    chat = user() | {"name": "ann"}, user() | {"name": "bo"}, says(name="helper")
    assert len(only_run(tmp_path, record(*chat)).steps) == 1


def test_an_unnamed_autogen_chat_from_the_proxys_side_is_turned_round(tmp_path):
    chat = says("Count."), user("```python\n1\n```"), says("exitcode: 0 (execution succeeded)")
    run = only_run(tmp_path, list(chat))
    assert (run.prompt, statuses(run), run.steps[0].target) == ("Count.", "o", "python")


def test_an_autogen_thought_belongs_to_the_call_and_a_summary_is_no_step(tmp_path):
    task, call, answer, _ = DIALECTS["autogen 0.4"]
    thought, summary = (
        {"source": "solver", "type": kind, "content": "Hm."}
        for kind in ("ThoughtEvent", "ToolCallSummaryMessage")
    )
    (step,) = only_run(tmp_path, record(task, thought, call, answer, summary)).steps
    assert (step.agent, step.reasoning, step.status) == ("solver", "Hm.", "failed")


def test_magentic_ones_orchestrator_is_one_agent(tmp_path):
    roles = "human", "Orchestrator (thought)", "Orchestrator (-> WebSurfer)", "WebSurfer"
    run = only_run(tmp_path, {"history": [{"role": role, "content": "x"} for role in roles]})
    assert [step.agent for step in run.steps] == ["Orchestrator", "Orchestrator", "WebSurfer"]


def test_openhands_steps_are_the_agents_own_actions(tmp_path):
    run = only_run(
        tmp_path,
        hands(0, action="system", args={"content": "Be brief."}),
        hands(1, action="run", args={"command": "serve"}),
        hands(2, observation="run", cause=1, content="up", extras={"metadata": {"exit_code": -1}}),
        hands(3, "user", action="run", args={"command": "false"}),
        hands(4, observation="run", cause=3, content="", extras={"exit_code": 1}),
        hands(5, observation="error", content="Error: a parameter is missing"),
        hands(6, action="finish", args={}),
    )
    assert statuses(run) == "ou"


@pytest.mark.parametrize(("reason", "outcome"), [("RateLimitError", None), ("max iteration", 0)])
def test_an_error_of_the_harness_is_no_failure_of_the_agent(tmp_path, reason, outcome):
    extras = {"agent_state": "error", "reason": reason}
    end = hands(9, "environment", observation="agent_state_changed", extras=extras)
    log = {"history": [*DIALECTS["openhands"], end], "resolved": False, "instance_id": "a-1"}
    run = only_run(tmp_path, log)
    assert (run.outcome, run.error, run.task_id) == (outcome, reason, "a-1")


def test_a_folder_of_openhands_events_is_one_run_and_parallel_calls_one_step(tmp_path):
    task, action, seen, answer = DIALECTS["openhands sdk"]
    action = action | {"llm_response_id": "r"}
    events = task, action, action | {"tool_call_id": "2"}, seen, answer
    for number, event in enumerate(events, 8):
        write_lines(tmp_path / f"events/event-{number}-ab.json", event)
    (run,) = runs_in(tmp_path)
    assert [len(step.calls) for step in run.steps] == [2, 0]


def test_gemini_cli_leaves_out_what_was_taken_back(tmp_path):
    lines = [cli_message(number, "gemini", f"Step {number}.") for number in range(4)]
    run = only_run(tmp_path, CLI_HEADER, *lines[:3], {"$rewindTo": "1"}, lines[3])
    assert [step.text for step in run.steps] == ["Step 0.", "Step 3."]


def test_a_codex_turn_is_all_that_precedes_its_outputs(tmp_path):
    _, call, output, answer = RESPONSES
    wrapped = json.dumps({"output": "nothing", "metadata": {"exit_code": 1}})
    items = call, answer, call | {"call_id": "2"}, output | {"output": wrapped}, answer
    run = only_run(tmp_path, *map(codex_line, items))
    assert (statuses(run), len(run.steps[0].calls), run.steps[0].result) == ("fu", 2, "nothing")


def test_the_events_of_codex_exec_are_read(tmp_path):
    ran = {"id": "1", "type": "command_execution", "command": "make", "exit_code": 2}
    items = ran | {"aggregated_output": ""}, {"type": "agent_message", "text": "It fails."}
    events = [
        {"type": kind, "item": one} for one in items for kind in ("item.started", "item.completed")
    ]
    run = only_run(tmp_path, {"type": "thread.started", "thread_id": "t"}, *events)
    assert (run.id, statuses(run), run.steps[0].kind) == ("t", "fu", "bash")


def test_the_simulated_users_calls_are_not_the_agents(tmp_path):
    own = [
        user(None) | {"tool_calls": [{"id": "u"}]},
        result("u", "Error: x") | {"requestor": "user"},
    ]
    info = {"environment_info": {"domain_name": "telecom"}}
    crashed = simulation(id="b", termination_reason="infrastructure_error")
    log = {"info": info, "simulations": [simulation([says("Hi!"), *own]), crashed]}
    first, second = runs_in(path := write_lines(tmp_path / "results.json", log))
    assert (statuses(first), first.outcome, first.task_id) == ("u", 0, "telecom/8")
    assert second.outcome is None
    assert "simulated user" in passed_over(path)


def test_verifiers_id_names_the_example_and_its_prompt_is_context(tmp_path):
    row = {"id": 2, "prompt": [user(), says("Shown."), user()], "answer": "forty-two", "reward": 0}
    rows = [row | {"completion": words} for words in ("One.", "Two.")]
    broken = row | {"completion": None, "error": {"error": "ModelError"}}
    runs = runs_in(write_lines(tmp_path / "results.jsonl", *rows, broken))
    assert [(len(run.steps), run.outcome) for run in runs] == [(1, 0), (1, 0), (0, None)]
    assert (len({run.id for run in runs}), {run.task_id for run in runs}) == (3, {"2"})
    assert "forty-two" not in repr(runs)


def test_a_verifiers_trace_has_the_weighted_sum_of_its_rewards(tmp_path):
    episode = {"id": "e", "traces": MORE_EXAMPLES["verifiers trace"][1]}
    run = only_run(tmp_path, episode)
    assert (run.task_id, run.outcome) == ("count", 1.5)
    assert only_run(tmp_path, episode, outcome_name="right").outcome == 1


def test_verl_rollouts_of_one_prompt_are_attempts_at_one_task(tmp_path):
    (row,) = MORE_EXAMPLES["verl"][1]
    rows = row, row | {"output": "No.", "score": 1}, row | {"input": "Another."}
    first, second, third = runs_in(write_lines(tmp_path / "4.jsonl", *rows))
    assert first.task_id == second.task_id != third.task_id
    assert (first.outcome, second.outcome) == (0, 1)


def test_a_reply_that_is_also_the_last_message_counts_once(tmp_path):
    response = {"choices": [{"message": CHAT[3]}]}
    assert len(only_run(tmp_path, record(*CHAT, response=response)).steps) == 2


def test_a_collections_score_is_not_its_runs(tmp_path):
    assert only_run(tmp_path, {"score": 0.4, "runs": [record()]}).outcome is None


def test_a_snapshots_latest_writes_are_no_second_run(tmp_path):
    chat = DIALECTS["langchain"]
    metadata = {"writes": {"agent": {"messages": chat[3:]}}}
    state = {"values": {"messages": chat}, "metadata": metadata, "checkpoint": {"thread_id": "t"}}
    assert only_run(tmp_path, state).id == "t"


@pytest.mark.parametrize(
    "log",
    [
        {"chat log": {"turns": [{"who": "user", "says": "Hi."}, {"who": "ai", "says": "Yes?"}]}},
        {"steps": [{"command": "ls", "output": "a.txt"}]},
        {"actions": ["ls"], "observations": ["a.txt"]},
    ],
)
def test_the_mapping_that_a_rejection_suggests_reads_the_record(tmp_path, log):
    _, (rejection,) = read(write_lines(tmp_path / "log.jsonl", log))
    settings = rejection.cause.partition(", set ")[2].removesuffix(", and its roles")
    suggested = tomllib.loads(settings.replace(", fields", "\nfields"))
    assert len(only_run(tmp_path, log, **suggested).steps) == 1


@pytest.mark.parametrize(
    ("data", "seems"),
    [
        (b"id,reward\n1,0\n", "a table"),
        (b"user: Hello\n", "YAML"),
        (b"<run/>", "XML"),
        (b"\x80\x04\x00", "binary"),
        (b"It began at noon.", "plain text"),
        (b'{"lr": 0.1}', "data or settings"),
    ],
)
def test_a_file_in_no_format_is_told_what_it_seems_to_be(tmp_path, data, seems):
    (tmp_path / "log.txt").write_bytes(data)
    _, (rejection,) = read(tmp_path / "log.txt")
    assert seems in rejection.cause


@pytest.mark.parametrize("depth", [300, 100_000])
@pytest.mark.parametrize("key", ["messages", "dialogue"])
def test_json_within_a_string_is_held_to_the_limit_of_nesting(tmp_path, key, depth):
    deep = '[{"role": "assistant", "content": ' + "[" * depth + "]" * depth + "}]"
    runs, rejections = read(write_lines(tmp_path / "log.jsonl", {key: deep}, record()))
    assert (len(runs), len(rejections)) == (1, 1)


@pytest.mark.parametrize(
    "field", [{"record_type": "run"}, {"run_type": "eval"}, {"reward_info": {}}]
)
def test_a_key_that_another_format_has_too_does_not_hide_a_run(tmp_path, field):
    assert only_run(tmp_path, {"history": CHAT, "outcome": 1} | field).outcome == 1


def test_a_derived_id_is_that_of_the_first_release(tmp_path):
    assert (
        only_run(tmp_path, record(*DIALECTS["markup"], instance_id="a-1")).id
        == "log.jsonl:fd17d3cef4d8"
    )


def test_markup_is_read_before_a_response_that_was_parsed(tmp_path):
    log = record(*DIALECTS["markup"][:3], response={"choices": [{"message": calls("1")}]})
    assert [len(step.calls) for step in only_run(tmp_path, log).steps] == [1, 1]
