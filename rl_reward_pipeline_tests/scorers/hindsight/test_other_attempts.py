from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.scorers.hindsight.runs import score_one, tool

LOOK = tool("get_seats", "rows 7 and 9 are free", flight="F1")


def booking(run_id, seat, outcome):
    steps = [LOOK, tool("book_seat", "booked", seat=seat), tool("send_receipt", "sent", to="ana")]
    return make_run(run_id, steps, task_id="seat", outcome=outcome)


WINNERS = [booking(f"w{n}", seat, 1) for n, seat in enumerate(["7A", "7A", "7A", "7B"])]


def test_the_reason_counts_the_successful_attempts_that_did_the_same():
    scores = score_one(booking("a", "7A", 0), *WINNERS)
    assert "3 of 4 successful attempts made this change" in scores[1].reason


def test_the_change_that_no_success_made_is_lowest():
    scores = score_one(booking("a", "9C", 0), *WINNERS)
    assert min(scores, key=lambda score: score.value) is scores[1]
    assert "no successful attempt made this very call" in scores[1].reason


def test_a_success_is_not_marked_down_for_succeeding_its_own_way():
    assert score_one(WINNERS[3], *WINNERS[:3])[1].value > 0


def test_an_attempt_without_an_outcome_is_no_example_to_follow():
    reasons = [score.reason for score in score_one(booking("a", "7A", 0), booking("b", "7A", None))]
    assert not any("successful" in reason for reason in reasons)


def test_likeness_to_a_success_counts_for_nothing_where_the_step_failed():
    winner = make_run("w", [shell_step("wc -l data.csv", "12")], task_id="t", outcome=1)
    step = shell_step("wc -l data.csv", "12 unreadable", failed=True)
    assert score_one(make_run("a", [step], task_id="t", outcome=0), winner)[0].value < 0


def test_an_ignored_family_moves_no_score():
    run = booking("a", "9C", 0)
    assert score_one(run, *WINNERS, ignore=["other_attempts"]) == score_one(run)


def test_a_call_that_a_success_also_tried_in_vain_is_not_said_to_be_missing_there():
    refused = tool("book_seat", "Error: taken", seat="1A")
    winner = make_run("w", [refused, *WINNERS[0].steps], task_id="seat", outcome=1)
    (score,) = score_one(make_run("a", [refused], task_id="seat", outcome=0), winner)
    assert score.reason == "ended in an error"


def test_calls_made_at_once_match_the_same_calls_made_one_by_one():
    together = Step(calls=tuple(step.calls[0] for step in WINNERS[0].steps), kind="tool_call")
    (score,) = score_one(make_run("a", [together], task_id="seat", outcome=0), WINNERS[0])
    assert "1 of 1 successful attempts made this change" in score.reason
