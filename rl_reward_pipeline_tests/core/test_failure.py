import json

import pytest

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.trajectory import Message, Step, ToolCall
from rl_reward_pipeline_tests.builders import make_run

LONG = "a line of output\n" * 100


def failed(result, command="./job", flag=None, tool="bash"):
    call = ToolCall(tool, json.dumps({"command": command}), result, flag)
    run = make_run("a", [Step(calls=(call,))])
    assert facts_of(run)[0].failed is (run.steps[0].status == "failed")
    return run.steps[0].status == "failed"


@pytest.mark.parametrize(
    "result",
    [
        "Error: no such user",
        "Error executing query: 1064",
        "KeyError: 'name'",
        "SQL Error: no such column",
        "ValueError('x')",
        "starting\nTraceback (most recent call last):",
        "bash: lss: command not found",
        "cut: option requires an argument -- 'd'",
        "curl: (7) Connection refused",
        "Order 17 not found",
        "No replacement was performed, old_str `a` did not appear verbatim in /a.",
        "reading\nSegmentation fault (core dumped)",
        "\x1b[31mError:\x1b[0m no seats",
        pytest.param(LONG + "Traceback (most recent call last):\nKeyError: 1", id="late traceback"),
        pytest.param(json.dumps({"output": LONG, "success": False}), id="late field"),
        "错误: 文件不存在",
        '{"error": "not allowed"}',
    ],
)
def test_the_words_of_an_error_count_unless_the_log_says_otherwise(result):
    assert failed(result)
    assert not failed(result, flag=False)


@pytest.mark.parametrize(
    "result",
    [
        "Fixed the invalid date",
        "12 passed, 0 failed",
        "Failed: 0\nPassed: 3",
        "Note: you must restart the shell",
        '{"orders": [{"id": 1, "status": "error"}]}',
        "Serving\n[Command finished with exit code -1]",
        "error.log\nmain.py",
        "[('error',)]",
        '{"error": null, "rows": 3}',
        "bash: warning: setlocale: LC_ALL: cannot change locale",
        "[File: a.py]\nraise Invalid('cannot parse')",
        "Exit code 0\nError: only a line of the file",
        "<returncode>0</returncode>\n<output>\nexit code 1\n</output>",
        json.dumps({"output": '{"exit_code": 1}', "exit_code": 0}),
        "",
    ],
)
def test_a_mention_of_an_error_is_none_unless_the_log_says_so(result):
    assert not failed(result)
    assert failed(result, flag=True)


@pytest.mark.parametrize(
    "shape",
    [
        "<returncode>N</returncode>\n" + LONG,
        f"<output>{LONG}</output><exit_code>N</exit_code><note>{LONG}</note>",
        json.dumps({"stdout": LONG, "exitCode": "N", "stderr": LONG}),
        json.dumps({"output": LONG, "metadata": {"exit_code": "N"}}),
        repr({"output": LONG, "returncode": "N"}),
        LONG + "[The command completed with exit code N.]\n[Working directory: /app]",
        LONG + "Error: (none)\nExit Code: N\nSignal: (none)",
        "Wall time: 1 second\nProcess exited with code N\nOutput:\n" + LONG,
        "exitcode: N (execution ended)\n" + LONG,
        LONG + "\x1b[31m[exit N]\x1b[0m",
        f"stdout:\n{LONG}exit_code: N\nstderr:\n{LONG}",
        '{"stdout": "", "code": N}',
        "CompletedProcess(args=['x'], returncode=N)",
    ],
    ids=lambda shape: shape.replace(LONG, "")[:30],
)
@pytest.mark.parametrize("flag", [None, False])
def test_an_exit_code_counts_wherever_it_stands(shape, flag):
    assert failed(shape.replace("N", "2"), flag=flag)
    assert not failed(shape.replace("N", "0"), flag=flag)


@pytest.mark.parametrize(
    ("command", "result", "expected"),
    [
        ("grep error app.log", "error: the queue is full", False),
        ("grep -i error app.log | sort", "ERROR: disk not found", False),
        ("cd /var && tail app.log", "Traceback (most recent call last):\n  File", False),
        ("grep error app.lg", "grep: app.lg: No such file or directory", True),
        ("git grep -h error", "error: handle it", False),
        ("kubectl logs app", "ERROR: no disk\nretrying", False),
        ("cat last.log", "started\nexit code 1", False),
        ("cat last.lg", "cat: last.lg: No such file or directory\nexit code 1", True),
        ("./job --help", "usage: job [-h]", False),
        ("grep 'not found' app.log", "bash: foo: command not found", False),
        ("rg 'not found' app.log", "bash: rg: command not found", True),
        ("rg error .", "/bin/sh: 1: rg: not found", True),
        ("cat app.log", "Error: the command timed out", True),
        ("make | grep error", "error: a.c has no main", True),
    ],
)
def test_text_that_a_command_was_asked_to_show_is_not_its_failure(command, result, expected):
    assert failed(result, command) is expected


def test_a_record_that_was_looked_up_may_itself_have_failed():
    payment = '{"id": 3, "status": "failed"}'
    assert failed(payment, tool="create_payment")
    assert not failed(payment, tool="get_payment")


def test_a_program_may_answer_as_the_user_or_as_another_agent():
    answered = Step("```bash\nmake\n```", replies=(Message("user", "my output\nExit code: 2"),))
    asked = Step("Which one?", replies=(Message("user", "Error: I meant the other."),))
    relayed = [Step("```python\nx\n```"), Step("exitcode: 1 (execution failed)")]
    run = make_run("a", [answered, asked, *relayed])
    assert [step.status for step in run.steps] == ["failed", "unknown", "failed", "unknown"]
    assert facts_of(run)[0].call.effect.programs == ("make",)
    assert facts_of(run)[1].reply == "Error: I meant the other."


@pytest.mark.parametrize(
    "shape",
    [
        'Observation: {"output": "x", "exit_code": N}',
        '<tool_response>\n{"returncode": N}\n</tool_response>',
        LONG + '{"exit_code": N}',
    ],
    ids=["label", "tag", "last line"],
)
def test_a_record_with_an_exit_code_may_follow_other_text(shape):
    assert failed(shape.replace("N", "2"))
    assert not failed(shape.replace("N", "0"))


def test_a_search_may_be_for_the_words_of_a_refusal():
    assert not failed("cron: /x: No such file or directory", 'grep "No such file" syslog')
    assert failed("grep: syslog: No such file or directory", 'grep "No such file" syslog')
