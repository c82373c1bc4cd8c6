"""Which spans of a trace are steps, and which score is its outcome."""

import json

import pytest

from rl_reward_pipeline_tests.sources.formats.examples import CHAT, SPANS, span
from rl_reward_pipeline_tests.sources.formats.more_examples import (
    OUTPUT,
    as_langfuse,
    as_langsmith,
    inferred,
    observation,
    run,
)
from rl_reward_pipeline_tests.sources.log_builders import (
    calls,
    only_run,
    passed_over,
    runs_in,
    says,
    statuses,
    write_lines,
)


def chat(number, message, parent=None, **attributes):
    return span(number, "chat", parent, output__messages=json.dumps([message]), **attributes)


def tool(number, words, parent=None, **attributes):
    return span(
        number, "execute_tool", parent, tool__name="bash", tool__call__result=words, **attributes
    )


@pytest.mark.parametrize(
    "copy",
    [
        chat(2, calls("1"), "s1"),
        chat(2, says(""), "s1"),
        chat(2, calls("1"), response__id="r"),
        span(2, "chat", "s1"),
    ],
    ids=["inside", "inside, without its calls", "beside", "without content"],
)
def test_a_call_that_is_traced_twice_is_one_step(tmp_path, copy):
    (step,) = only_run(
        tmp_path, chat(1, calls("1"), response__id="r"), copy, tool(3, "a.txt")
    ).steps
    assert step.result == "a.txt"


def test_a_span_around_a_whole_loop_is_no_step(tmp_path):
    spans = chat(0, says()), chat(1, calls("1"), "s0"), tool(2, "a", "s0"), chat(3, says(), "s0")
    assert statuses(only_run(tmp_path, *spans)) == "ou"


def test_an_agent_that_is_called_as_a_tool_nests_its_steps(tmp_path):
    found = only_run(
        tmp_path,
        chat(1, calls("1"), agent__name="lead"),
        tool(2, "Found.", "s1"),
        chat(3, calls("2"), "s2", agent__name="scout"),
    )
    assert [(step.agent, step.result) for step in found.steps] == [
        ("lead", "Found."),
        ("scout", None),
    ]


def test_parallel_tool_spans_without_ids_pair_by_their_arguments(tmp_path):
    both = says(tool_calls=[calls(word, command=word)["tool_calls"][0] for word in "ab"])
    ran = [
        tool(number, word, tool__call__arguments=json.dumps({"command": word}))
        for number, word in [(2, "b"), (3, "a")]
    ]
    assert only_run(tmp_path, chat(1, both), *ran).steps[0].result == "a\nb"


def test_a_tool_that_is_traced_twice_answers_one_call(tmp_path):
    outer, inner = tool(2, "first"), tool(3, "first", "s2")
    found = only_run(tmp_path, chat(1, calls("1", "2")), outer, inner, tool(4, "second"))
    assert found.steps[0].result == "first\nsecond"


def test_a_code_agents_tool_spans_are_its_calls_and_a_graders_call_no_step(tmp_path):
    found = only_run(
        tmp_path,
        inferred(1, "LLM", **{f"{OUTPUT}.content": "search('x')"}),
        inferred(2, "TOOL", status="ERROR", **{"tool.name": "search"}),
        inferred(3, "EVALUATOR"),
        inferred(4, "LLM", "s3", **{f"{OUTPUT}.content": "It did badly."}),
    )
    assert (statuses(found), found.steps[0].target) == ("f", "search")


def test_messages_may_be_events_of_a_span(tmp_path):
    use = {"toolUse": {"toolUseId": "1", "name": "bash"}}
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Count."}]'}},
        {"name": "gen_ai.choice", "attributes": {"message": json.dumps([use])}},
    ]
    found = only_run(tmp_path, span(1, "chat") | {"events": events})
    assert (found.prompt, found.steps[0].kind) == ("Count.", "bash")


@pytest.mark.parametrize(
    ("error", "number", "outcome"),
    [("503", 4, None), ("context_length_exceeded", 4, 0), ("503", -1, 0)],
    ids=["a server's error", "the agent's own limit", "an error that was retried"],
)
def test_a_failed_model_call_is_no_step(tmp_path, error, number, outcome):
    failed = span(number, "chat") | {"status": {"code": 2, "message": error}}
    found = only_run(tmp_path, *SPANS, failed, span(5, "", evaluation__score__value=0))
    assert (len(found.steps), found.outcome) == (2, outcome)


def test_only_a_score_that_is_named_like_a_verdict_is_the_outcome(tmp_path):
    (download,) = as_langfuse(CHAT)
    scores = [{"name": "toxicity", "value": 0}, {"name": "correct", "value": 0.5, "source": "EVAL"}]
    download["trace"]["scores"] = scores
    path = write_lines(tmp_path / "log.json", download)
    assert runs_in(path)[0].outcome is None
    assert '"toxicity"' in passed_over(path)
    assert runs_in(path, outcome_name="correct")[0].outcome == 0.5
    scores.append({"name": "task_success", "value": 1})
    assert only_run(tmp_path, download).outcome == 1


def test_langsmith_gives_the_example_as_the_task_and_feedback_as_the_outcome(tmp_path):
    root = run(0, "chain", reference_example_id="e", feedback_stats={"correctness": {"avg": 0}})
    found = only_run(tmp_path, root | {"child_runs": as_langsmith(CHAT)})
    assert (found.task_id, found.outcome, statuses(found)) == ("e", 0, "fu")


def test_a_trace_without_a_model_call_is_counted(tmp_path):
    other = observation(1, "SPAN") | {"traceId": "other"}
    path = write_lines(tmp_path / "log.jsonl", *as_langfuse(CHAT), other)
    assert "traces without" in passed_over(path)


def test_spans_that_are_each_others_parents_end(tmp_path):
    ring = span(7, "", "s8"), span(8, "", "s7")
    assert len(only_run(tmp_path, *ring, chat(1, says(), "s7")).steps) == 1
