"""Each kind of run that the scorer has to suit, in a small synthetic case."""

from dataclasses import replace

import pytest

from rl_reward_pipeline.core.trajectory import Message, QueueAttempt, Step, ToolCall
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.scorers.hindsight.runs import (
    rewards,
    say,
    score_one,
    tool,
)

QUESTION = "In which town was the author of the novel Salt Harbour born?"
FIND_AUTHOR = tool("search", "Salt Harbour is a novel by Mira Olsted.", query="Salt Harbour author")
FIND_TOWN = tool("search", "The writer was born in Tarnvik in 1931.", query="Mira Olsted born")


def answering(*steps, outcome=0):
    return make_run("qa", steps, prompt=QUESTION, outcome=outcome)


def test_an_answer_that_a_result_shows_beats_one_from_nowhere_and_giving_up():
    def closing(text):
        return score_one(answering(FIND_AUTHOR, FIND_TOWN, say(text)))[-1]

    supported, invented = closing("<answer>Tarnvik</answer>"), closing("<answer>Oslo</answer>")
    assert supported.value > invented.value
    assert "states 'oslo', which no result showed" in invented.reason
    assert supported.value > closing("I could not find it.").value


def test_the_search_that_found_the_answer_beats_a_reworded_or_stray_one():
    def second(step):
        return score_one(answering(FIND_AUTHOR, step, say("Answer: Tarnvik"), outcome=1))[1]

    reworded = tool("search", FIND_AUTHOR.result, query="who wrote Salt Harbour")
    stray = tool("search", "Harbours shelter ships from storms.", query="life of Jonas Brekke")
    assert "found 'tarnvik', which step 2 relies on" in second(FIND_TOWN).reason
    assert second(FIND_TOWN).value > second(stray).value > second(reworded).value


def test_rerunning_the_tests_is_a_repeat_only_if_nothing_changed():
    failing = shell_step("pytest -q", "1 failed", failed=True)
    edit = shell_step("sed -i 's/<=/</' src/range.py", "")
    fixed = score_one(make_run("a", [failing, edit, shell_step("pytest -q", "4 passed")]))
    stuck = score_one(make_run("b", [failing, shell_step("ls", "src"), failing]))
    assert "repeats" not in fixed[2].reason
    assert "gets past the error of step 0" in fixed[2].reason
    assert "repeats step 0 after the same error" in stuck[2].reason


def test_results_that_come_back_as_the_user_are_read_as_results():
    steps = [
        say("```bash\ncat notes.txt\n```", "cat: notes.txt: No such file or directory"),
        say("```bash\nls docs\n```", "plan.txt"),
        say("Once more.\n```bash\nls docs\n```", "plan.txt"),
    ]
    failed, useful, repeated = score_one(make_run("a", steps))
    assert "ended in an error" in failed.reason
    assert "repeats step 1" in repeated.reason
    assert useful.value > 0 > max(failed.value, repeated.value)


def test_a_person_who_mentions_an_error_is_not_a_failed_tool():
    run = make_run("a", [say("How can I help?", "I cannot log in, I get an error.")])
    assert "error" not in score_one(run)[0].reason


LOOK_UP = tool("get_order", '{"order": "W10045", "card": "card_77812"}', order_id="W10045")
ASK = say("Shall I go ahead?", "Yes, please.")


def test_a_change_with_a_value_from_nowhere_scores_lower():
    def refund(card):
        change = tool("refund_order", "refunded", order_id="W10045", card=card)
        return score_one(make_run("a", [LOOK_UP, ASK, change], prompt="Refund order W10045"))[2]

    assert "uses 'card_99999', which nothing before it showed" in refund("card_99999").reason
    assert refund("card_99999").value < refund("card_77812").value


def test_the_change_that_the_user_objects_to_scores_lower():
    steps = [
        ASK,
        tool("update_address", "saved", user_id="u1"),
        tool("cancel_order", "cancelled", order_id="W10045"),
        say("The order is cancelled.", "I only wanted to cancel the lamp!"),
    ]
    scores = score_one(make_run("a", steps, outcome=0))
    assert scores[2].value < scores[1].value
    assert "objected to after step 3" in scores[2].reason


def test_a_change_that_blocks_a_later_one_is_told_so():
    steps = [
        ASK,
        tool("modify_items", "locked", order_id="W10045", item="lamp"),
        tool("modify_address", "Error: the order is locked", order_id="W10045", town="Tarnvik"),
    ]
    assert "failed at step 2" in score_one(make_run("a", steps, outcome=0))[1].reason


def test_declining_earns_only_under_rules_after_a_look_at_the_facts():
    declining = say("Unfortunately that fare is final.", "I see.")
    ruled = (Message("system", "Final fares get no refund."), Message("user", "Refund me."))

    def reason(steps, context):
        return score_one(replace(make_run("a", steps), context=context))[-1].reason

    assert "declines" in reason([LOOK_UP, declining], ruled)
    assert "declines" not in reason([declining], ruled)
    assert "declines" not in reason([LOOK_UP, declining], ruled[1:])


def queue_step(command, status, result=None, **details):
    call = ToolCall("bash", f'{{"command": "{command}"}}', result)
    return Step(calls=(call,), kind="bash", status=status, **details)


@pytest.mark.parametrize("result", [None, "exit code 0"])
def test_a_failed_queue_step_gets_the_lowest_reward(result):
    steps = [
        queue_step("mkdir out", "ok", result),
        queue_step("make check", "ok", result),
        queue_step("make check", "ok", result),
        queue_step("make report", "failed"),
        queue_step("make clean", "not_reached"),
    ]
    run = make_run(
        "a",
        steps,
        outcome=0,
        queue_attempt=QueueAttempt("q", 1, "failed"),
        error="1 step(s) failed",
    )
    *reached, unreached = score_one(run)
    assert min(reached, key=lambda score: score.scaled) is reached[3]
    assert min(reached[0].scaled, reached[1].scaled) > 0.7
    assert (unreached.scaled, unreached.reason) == (None, "the run ended before this step")


def test_a_queue_step_that_a_check_faulted_scores_low():
    steps = [queue_step("mkdir out", "ok"), queue_step("touch out/a", "ok", warnings=["empty"])]
    run = make_run("a", steps, outcome=0, queue_attempt=QueueAttempt("q", 1, "failed"))
    assert rewards(run)[1] < 0.5 < rewards(run)[0]
