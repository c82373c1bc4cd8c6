import pytest

from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.model.retry import retry_advice
from rl_reward_pipeline.model.settings import RetrySettings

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
        ("not_reached", {"ran_before": True}, "verify_first"),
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
        ("file_write", ToolCall("file_write", '{"path": "a.py"}'), "retry"),
    ],
)
def test_a_poor_step_that_passed_is_retried_only_if_twice_does_no_harm(kind, call, expected):
    step = Step(calls=(call,), kind=kind, status="ok")
    assert retry_advice(step, 0.1, RetrySettings()) == expected


def test_talk_gets_no_advice():
    assert retry_advice(Step(text="Done."), 0.1, RetrySettings()) is None


def test_thresholds_must_be_in_order():
    with pytest.raises(ValueError, match="retry_below must not be greater"):
        RetrySettings(skip_above=0.2)
