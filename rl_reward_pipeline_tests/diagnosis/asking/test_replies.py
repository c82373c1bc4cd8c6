import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.diagnosis import Candidate
from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.diagnosis.asking.evidence import find_evidence
from rl_reward_pipeline.diagnosis.asking.passages import Passage, unescaped
from rl_reward_pipeline.diagnosis.asking.replies import read_diagnosis
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline_tests.builders import make_run, shell_step

RUN = make_run(
    "r",
    [
        Step(
            text="I **assume** that the fee\n  is $1,250 — it's \u201cusual\u201d.", agent="Clerk"
        ),
        shell_step('print("café")\nif x != 42: stop()', "余额不足,无法支付"),
        Step(text="Paid."),
        Step(text="Never sent.", status="not_reached"),
    ],
    outcome=0,
    prompt="Pay the fee.",
)


def reply(**changes):
    fields = {"step": 0, "confidence": 0.6, "kind": "invented_fact", "cause": "It guessed."}
    return json.dumps(fields | {"evidence": "is $1,250", "fix": "Look it up."} | changes)


def test_a_reply_with_only_the_contracts_keys_is_a_diagnosis():
    found = read_diagnosis(f"Here:\n```json\n{reply()}\n```", RUN, "strong")
    assert (found.step, found.confidence, found.sure, found.by) == (0, 0.6, True, "strong")
    assert (found.kind, found.evidence, found.agent) == ("invented_fact", "is $1,250", "Clerk")
    assert found.candidates == (Candidate(0, 0.6),)


@pytest.mark.parametrize(
    ("kind", "read"), [("Stuck in a loop", "loop"), ("Gave-Up", "gave_up"), ("new", "other")]
)
def test_a_kind_is_one_of_ours(kind, read):
    assert read_diagnosis(reply(kind=kind), RUN, "m").kind == read


def test_runners_up_are_real_steps_and_leave_a_sum_of_at_most_one():
    named = [(9, 0.9), (3, 0.9), (0, 0.9), (2, 0.8), (1, 0.3)]
    others = [{"step": step, "chance": chance} for step, chance in named]
    found = read_diagnosis(reply(runners_up=others), RUN, "m")
    assert found.candidates == (Candidate(0, 0.6), Candidate(2, 0.4))
    assert read_diagnosis(reply(runners_up="none", mistake=3), RUN, "m").step == 0


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"step": 4}, "does not have"),
        ({"step": -1}, "does not have"),
        ({"step": 3}, "never ran"),
        ({"step": True}, "not the JSON"),
        ({"step": 0.5}, "not the JSON"),
        ({"step": None}, "not the JSON"),
        ({"confidence": 60}, "outside 0 to 1"),
        ({"confidence": float("nan")}, "outside 0 to 1"),
        ({"cause": " "}, "no cause"),
        ({"evidence": ""}, "it gave none"),
        ({"evidence": '"..."'}, "not in the run"),
        ({"evidence": "is $1,350"}, "not in the run"),
        ({"evidence": "if x == 42: stop()"}, "not in the run"),
        ({"evidence": "4"}, "not in the run"),
        ({"evidence": "is $1,250 ... so I made it up"}, "not in the run"),
        ({"evidence": "⟦step 0: Clerk⟧"}, "not in the run"),
    ],
)
def test_a_reply_that_the_run_does_not_bear_out_is_refused(changes, why):
    with pytest.raises(NoAnswerError, match=why):
        read_diagnosis(reply(**changes), RUN, "m")


@pytest.mark.parametrize(
    ("quotation", "evidence"),
    [
        ('"I assume that the fee is $1,250"', "I **assume** that the fee\n  is $1,250"),
        ('$1,250 - it\u2019s "usual"', "$1,250 — it's \u201cusual"),
        ("`print('café')`", 'print(\\"caf\\u00e9\\")'),
        ("command: print(", 'command": "print('),
        ("If X != 42: stop().", "if x != 42: stop()"),
        ("I assume … the fee is $1,250", "the fee\n  is $1,250"),
        ("⟦result⟧\n余额不足", "余额不足"),
        ("42", "42"),
        ("Pay the fee.", "Pay the fee."),
    ],
)
def test_evidence_ends_as_the_runs_own_text_however_it_was_quoted(quotation, evidence):
    assert find_evidence(quotation, RUN, 0) == evidence


@given(st.text(st.sampled_from([*"abnu0 \n\t\\\"'<|>⟦é😀"]), max_size=30), st.booleans())
def test_whatever_the_model_is_shown_of_a_call_can_be_quoted(text, ascii_only):
    arguments = json.dumps({"code": f"begin {text} finish\n"}, ensure_ascii=ascii_only)
    run = make_run("r", [Step(calls=(ToolCall("run", arguments),))], outcome=0)
    found = find_evidence(Passage.of("", unescaped(arguments)).shown(1000)[0], run, 0)
    assert found and found in arguments and found.endswith("finish")


def test_a_key_or_an_escape_in_the_models_words_is_not_kept():
    key = "sk-" + "a1B2" * 12
    found = read_diagnosis(reply(cause=f"Used {key} \x1b[2J", fix=key), RUN, "m")
    assert key not in f"{found.cause} {found.fix}" and "\x1b" not in found.cause
