"""Each kind of run that the scorer has to suit, in a small synthetic case."""

from dataclasses import replace

import pytest

from rl_reward_pipeline.core.trajectory import QueueAttempt, Step, ToolCall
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


def test_an_answer_that_a_result_shows_beats_one_from_nowhere():
    def closing(text):
        return score_one(answering(FIND_AUTHOR, FIND_TOWN, say(text)))[-1]

    supported, invented = closing("<answer>Tarnvik</answer>"), closing("<answer>Oslo</answer>")
    assert supported.value > invented.value
    assert "states 'oslo', which no result showed" in invented.reason


def test_agreement_with_a_successful_attempt_outweighs_the_runs_own_evidence():
    winner = make_run("w", [FIND_TOWN, say("<answer>Tarnvik</answer>")], task_id="t", outcome=1)

    def closing(text):
        steps = [FIND_AUTHOR, say(f"<answer>{text}</answer>")]
        return score_one(make_run("a", steps, task_id="t", outcome=0), winner)[-1]

    assert closing("Tarnvik").scaled > 0.8 > closing("Mira Olsted").scaled
    assert "no result showed" not in closing("Tarnvik").reason


def test_a_search_earns_nothing_for_echoing_the_question_as_a_command_does():
    def gain(step):
        asked, other = (make_run("a", [step], prompt=p) for p in ("Salt Harbour", "Other things"))
        return score_one(asked)[0].value - score_one(other)[0].value

    assert gain(FIND_AUTHOR) == 0 < gain(shell_step("grep 'Salt Harbour' books", "Olsted"))


def test_in_a_long_run_a_thought_that_comes_round_in_other_words_scores_lower():
    def last(thought):
        thoughts = ["The parser drops trailing commas, so inspect the tokenizer."]
        thoughts += [*(f"Open part{n}." for n in range(9)), thought]
        steps = [
            replace(shell_step(f"cat f{n}", f"text{n}"), reasoning=said)
            for n, said in enumerate(thoughts)
        ]
        return score_one(make_run("a", steps))[-1]

    again = last("Inspecting tokenizers, as a trailing comma is what parsers drop.")
    assert again.value < last("Now see how the printer indents a list.").value - 0.5
    assert "step 0" in again.reason


def test_a_different_command_that_runs_cleanly_is_not_said_to_get_past_an_error():
    steps = [
        shell_step("cd /app && sqlite3 main.db .tables", "not a database", failed=True),
        shell_step("cd /app && xxd main.db", "5351 4c69"),
    ]
    assert "gets past" not in score_one(make_run("a", steps))[1].reason


@pytest.mark.parametrize(
    ("result", "troubled"),
    [("3 passed, 1 failed", True), ("4 passed, 0 failed", False), ("done, error: null", False)],
)
def test_words_of_failure_count_where_the_call_did_not_plainly_fail(result, troubled):
    (score,) = score_one(make_run("a", [shell_step("./check", result)]))
    assert (score.value < 0) is ("its result says 'failed'" in score.reason) is troubled


def test_the_search_that_found_the_answer_beats_a_reworded_or_stray_one():
    def second(step):
        return score_one(answering(FIND_AUTHOR, step, say("Answer: Tarnvik"), outcome=1))[1]

    reworded = tool("search", FIND_AUTHOR.result, query="who wrote Salt Harbour")
    stray = tool("search", "Harbours shelter ships from storms.", query="life of Jonas Brekke")
    assert "found 'tarnvik', which the answer states" in second(FIND_TOWN).reason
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


def test_in_a_failed_dialogue_the_change_is_suspected_and_a_refused_one_is_lower_still():
    def refund(result, outcome):
        change = tool("refund_order", result, order_id="W10045")
        return score_one(make_run("a", [LOOK_UP, ASK, change], outcome=outcome))[2]

    assert "is the only change in a run that failed" in refund("refunded", 0).reason
    assert refund("Error: locked", 0).value < refund("refunded", 0).value < 0
    assert refund("refunded", None).value > 0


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
