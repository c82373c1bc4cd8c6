import json

import pytest

from rl_reward_pipeline.core.trajectory import Message, Step, ToolCall
from rl_reward_pipeline.model.retry import retry_advice
from rl_reward_pipeline.model.settings import RetrySettings
from rl_reward_pipeline_tests.builders import make_run

REPEATING_EDIT = '{"path": "a.py", "search": "x = 1", "replace": "x = 1; y = 2"}'


def advice(
    reward, status="ok", kind="bash", arguments='{"command": "ls"}', marks=None, **thresholds
):
    step = Step(calls=(ToolCall(kind, arguments),), kind=kind, status=status, **marks or {})
    return retry_advice(step, reward, RetrySettings(**thresholds))


def over_all_rewards(*arguments, **more):
    return {advice(reward, *arguments, **more) for reward in (None, 0.0, 0.5, 1.0)}


def test_the_reward_decides_for_a_step_that_passed():
    assert [advice(reward) for reward in (0.2, 0.3, 0.8, 0.9)] == [
        "retry",
        "verify_first",
        "verify_first",
        "skip",
    ]
    assert advice(0.9, skip_above=0.95) == "verify_first"
    assert advice(0.4, retry_below=0.5) == "retry"


@pytest.mark.parametrize("status", ["failed", "not_reached"])
def test_a_step_that_was_not_done_is_retried(status):
    assert over_all_rewards(status) == {"retry"}


def test_a_doubtful_step_is_never_skipped():
    assert "skip" not in over_all_rewards("unknown") | over_all_rewards(
        marks={"warnings": ("empty",)}
    )


@pytest.mark.parametrize("status", ["ok", "unknown"])
def test_an_edit_that_did_not_fail_is_never_retried(status):
    assert "retry" not in over_all_rewards(status, "search_replace")


@pytest.mark.parametrize(
    ("status", "marks", "expected"),
    [
        ("ok", {}, "skip"),
        ("failed", {}, "verify_first"),
        ("unknown", {}, "verify_first"),
        ("not_reached", {}, "retry"),
        ("not_reached", {"landed_earlier": "maybe"}, "verify_first"),
        ("not_reached", {"landed_earlier": "yes"}, "skip"),
    ],
)
def test_an_edit_that_would_duplicate_ignores_its_reward(status, marks, expected):
    assert over_all_rewards(status, "search_replace", REPEATING_EDIT, marks) == {expected}


@pytest.mark.parametrize(
    ("kind", "call", "expected"),
    [
        ("tool_call", ToolCall("book_flight", '{"id": 7}'), "verify_first"),
        ("sql", ToolCall("sql", '{"query": "INSERT INTO loans VALUES (1)"}'), "verify_first"),
        ("tool_call", ToolCall("get_flight", '{"id": 7}'), "retry"),
        ("tool_call", ToolCall("notarise", '{"id": 7}'), "verify_first"),
        ("file_write", ToolCall("file_write", '{"path": "a.py"}'), "verify_first"),
    ],
)
def test_a_poor_step_that_passed_is_retried_only_if_it_changes_nothing(kind, call, expected):
    step = Step(calls=(call,), kind=kind, status="ok")
    assert retry_advice(step, 0.1, RetrySettings()) == expected


def after_failure(*calls):
    (step,) = make_run("a", [Step(calls=calls)]).steps
    assert step.status == "failed"
    return retry_advice(step, 0.0, RetrySettings())


POST = "curl -sS -X POST https://example.com/charges -d amount=120"


@pytest.mark.parametrize(
    ("command", "result", "expected"),
    [
        (POST, "curl: (28) Operation timed out after 30001 milliseconds", "verify_first"),
        (POST, "curl: (52) Empty reply from server", "verify_first"),
        (POST, "curl: (22) The requested URL returned error: 502", "verify_first"),
        (POST, "curl: (7) Failed to connect: Connection refused", "retry"),
        (POST, "", "verify_first"),
        (POST, "exit code: 28", "verify_first"),
        (
            "echo row | tee -a ledger /root/copy",
            "tee: /root/copy: Permission denied",
            "verify_first",
        ),
        (f"{POST} | jq .id", "bash: jq: command not found", "verify_first"),
        ("curl https://example.com/charges", "curl: (28) Operation timed out", "retry"),
        ("echo row >> ledger", "warning: the disk is nearly full", "verify_first"),
        ("echo row >> ledger", "bash: ledger: Permission denied", "retry"),
        ("echo row >> ledger && pytest", "1 failed\nexit code 1", "verify_first"),
        ("cd app && pytest", "1 failed\nexit code 1", "retry"),
        ("./report >> ledger", "bad row\nexit code 1", "verify_first"),
        ("for n in 1 2; do git push $n; done", "fatal: no such remote", "verify_first"),
        ("rm a b", "rm: cannot remove 'b': No such file or directory", "verify_first"),
        ("psql -c 'UPDATE t SET a = 1; DROP TABLE u'", "ERROR: no table u", "verify_first"),
        ("psql -c 'UPDATE t SET a = 1'", "ERROR: no table t", "retry"),
        ("python pay.py", "charged 40 EUR\nexit code 1", "verify_first"),
        ("python pay.py", "Traceback (most recent call last):\nKeyError: 3", "verify_first"),
        ("python pay.py", "exit code 137", "verify_first"),
        ("python pay.py", "python: can't open file 'pay.py'\nexit code 2", "retry"),
        ("./notify.sh", "no address is set\nexit code 1", "retry"),
    ],
)
def test_a_failed_command_is_retried_only_if_it_took_no_effect(command, result, expected):
    call = ToolCall("bash", json.dumps({"command": command}), result, failed=True)
    assert after_failure(call) == expected


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (ToolCall("refund_order", "{}", '{"status": "refunded"}'), "verify_first"),
        (ToolCall("refund_order", "{}"), "verify_first"),
        (ToolCall("refund_order", "{}", 'Error: Post "/refunds": EOF'), "verify_first"),
        (ToolCall("refund_order", "{}", "JSONDecodeError: Expecting value"), "verify_first"),
        (
            ToolCall("refund_order", "{}", "Error: it went through, but not the mail"),
            "verify_first",
        ),
        (ToolCall("refund_order", "{}", "Error: the request timed out"), "verify_first"),
        (ToolCall("refund_order", "{}", "Error: this order cannot be refunded"), "retry"),
        (ToolCall("get_order", "{}", '{"total": 40}'), "retry"),
    ],
)
def test_every_call_of_a_failed_step_counts(first, expected):
    assert after_failure(first, ToolCall("send_email", "{}", "Error: no template")) == expected


def test_a_command_in_a_message_is_advised_like_a_call():
    reply = Message("user", "<returncode>1</returncode>")
    steps = [Step(f"```bash\n{code}\n```", replies=(reply,)) for code in ("ls a", "rm a; ls a")]
    found = [retry_advice(step, 0.0, RetrySettings()) for step in make_run("a", steps).steps]
    assert found == ["retry", "verify_first"]


def test_talk_gets_no_advice():
    assert retry_advice(Step(text="Done."), 0.1, RetrySettings()) is None


def test_thresholds_must_be_in_order():
    with pytest.raises(ValueError, match="retry_below must not be greater"):
        RetrySettings(skip_above=0.2)
