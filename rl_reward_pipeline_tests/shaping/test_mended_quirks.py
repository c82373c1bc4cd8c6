"""Each of NeMo-RL's quirks: kept in `nemo` mode, mended by default."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.shaping.observations import full_result, observe, result_rows
from rl_reward_pipeline.shaping.record import settings_record
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.shape import constant_advantage, shape, with_shaping
from rl_reward_pipeline.shaping.sums import ShapingSums, pooled_metrics
from rl_reward_pipeline_tests.builders import make_run, shell_step

EMPTY = {"reward_penalties": {"penalize_empty_final_answer": True}}
COPIED = {"reward_penalties": {"penalize_duplicated_reasoning": True}}
UNWANTED = {"reward_penalties": {"penalize_unwanted_tokens": True, "token_ids": {"unwanted": [2]}}}
THINK_IDS = {"think_open": 12, "think_close": 13}
THINK = {"reward_penalties": {"penalize_malformed_think_tag": True, "token_ids": THINK_IDS}}
EFFORT = {"effort_levels": {"low_weight": 0.5, "low_ub": 100, "low_string": "<brief>"}}
EVERYTHING = EFFORT | {
    "reward_penalties": {
        **EMPTY["reward_penalties"],
        **COPIED["reward_penalties"],
        **THINK["reward_penalties"],
        "penalize_unwanted_tokens": True,
        "token_ids": {"unwanted": [2], **THINK_IDS},
    }
}


def said(*texts, role="assistant"):
    return {"type": "message", "role": role, "content": [{"text": text} for text in texts]}


def gym_run(output, prompt=(), outcome=1.0, steps=None):
    asked = list(prompt) if isinstance(prompt, tuple) else prompt
    row = {"responses_create_params": {"input": asked}, "response": {"output": output}}
    return make_run("r", steps or [sampled(50)], outcome=outcome, rollout=row)


def sampled(count, text="Done."):
    return Step(text=text, generated_tokens=count)


def with_ids(prompt_ids, generation_ids, text="Done."):
    return Step(text=text, prompt_ids=prompt_ids, generation_ids=generation_ids)


def brief_run(steps, outcome=1.0, **fields):
    return make_run("r", steps, outcome=outcome, prompt="Answer. <brief>", **fields)


def careful(run, rules, **more):
    return shape(run, ShapingSettings(**rules, **more))


def finals(run, rules):
    """The final outcome in `nemo` mode, and by default."""
    return careful(run, rules, mode="nemo").final, careful(run, rules).final


def pooled(runs, rules, **more):
    config = ShapingSettings(**rules, **more)
    sums = ShapingSums()
    for run in runs:
        sums.add(run.agent, shape(run, config), config)
    return pooled_metrics(sums, config)


def test_a_penalty_does_not_lift_a_negative_outcome():
    run = brief_run([Step()], outcome=-2.0)
    assert finals(run, EMPTY) == (0.0, -2.0)
    assert careful(brief_run([Step()]), EMPTY, penalty_floor=-1).final == -1


def test_brevity_does_not_deepen_a_failure():
    assert finals(brief_run([sampled(50)], outcome=-1.0), EFFORT) == (-1.25, -1.0)
    assert finals(brief_run([sampled(50)]), EFFORT) == (1.25, 1.25)


@pytest.mark.parametrize("prompt", ["Go <brief>", (said("Go", "<brief>", role="user"),)])
def test_the_marker_is_found_in_text_parts_and_in_a_plain_prompt(prompt):
    assert finals(gym_run([said("Done.")], prompt), EFFORT) == (1.0, 1.25)


@pytest.mark.parametrize("output", [[said(None)], [[said("Done.")], [said("")]]])
def test_null_text_is_empty_and_snapshots_are_unwrapped(output):
    assert finals(gym_run(output), EMPTY) == (1.0, 0.0)
    assert careful(gym_run(output), EMPTY, mode="nemo").not_evaluated == ("empty_final_answer",)


def test_all_parts_and_both_reasoning_fields_are_read():
    assert finals(gym_run([said("", "42")]), EMPTY) == (0.0, 1.0)
    thought = {"type": "reasoning", "summary": [], "content": [{"text": "42"}]}
    assert finals(gym_run([thought, said("4", "2")]), COPIED) == (1.0, 0.0)


def test_a_refusal_is_noted_and_is_not_an_empty_answer():
    run = gym_run([{**said(), "content": [{"type": "refusal", "refusal": "No."}]}])
    assert finals(run, EMPTY) == (0.0, 1.0)
    assert careful(run, EMPTY).notes == ("refusal",)


@pytest.mark.parametrize(
    "output",
    [
        [said(""), said("Thanks.", role="user")],
        [said("Let me see."), said()],
        [{"type": "reasoning", "content": [{"text": "Hm."}]}],
    ],
)
def test_only_the_assistants_last_turn_can_be_the_answer(output):
    assert finals(gym_run(output), EMPTY) == (1.0, 0.0)


def test_ending_on_a_tool_result_is_empty_only_for_agents_that_owe_an_answer():
    run = brief_run([shell_step("make")], agent="builder")
    assert finals(run, EMPTY) == (0.0, 1.0)
    assert careful(run, EMPTY, answer_required=["builder"]).final == 0.0
    assert pooled([run], EMPTY)["noted/answer_required_would_lower"] == 1


def test_a_missing_response_is_missing_data():
    assert finals(brief_run([]), EMPTY) == (0.0, 1.0)
    assert careful(gym_run(None), EMPTY).not_evaluated == ("empty_final_answer",)


@pytest.mark.parametrize("levels", [{"low_ub": 0}, {"low_weight": -1}, {"low_penalty": -1}])
def test_effort_settings_that_break_the_rule_are_refused(levels):
    ShapingSettings(mode="nemo", effort_levels=levels)
    with pytest.raises(ValidationError, match=next(iter(levels))):
        ShapingSettings(effort_levels=levels)


def test_the_length_penalty_can_have_a_floor():
    run = brief_run([sampled(1100)])
    assert careful(run, EFFORT).final == -4.0
    assert careful(run, EFFORT, length_floor=0).final == 0.0


def test_a_misspelt_flag_is_refused():
    misspelt = {"penalise_empty_final_answer": True}
    assert not ShapingSettings(mode="nemo", reward_penalties=misspelt).enabled
    with pytest.raises(ValidationError, match="penalise_empty_final_answer"):
        ShapingSettings(reward_penalties=misspelt)


def test_no_outcome_stays_apart_from_zero_and_none_becomes_infinite():
    run = brief_run([Step()], outcome=None)
    assert finals(run, EMPTY) == (None, None)
    assert careful(brief_run([sampled(1)], outcome=1.7e308), EFFORT).not_evaluated == ("effort",)


def test_missing_token_ids_are_not_read_as_clean():
    clean, dirty, blind = (
        brief_run(steps)
        for steps in ([with_ids([2], [5])], [with_ids([1], [5, 2])], [with_ids([1], [5]), Step()])
    )
    assert [careful(run, UNWANTED).final for run in (clean, dirty)] == [1.0, 0.0]
    assert careful(blind, UNWANTED).not_evaluated == ("unwanted_token",)
    metrics = pooled([clean, dirty, blind], UNWANTED)
    assert (metrics["unwanted_token_rate"], metrics["not_evaluated/unwanted_token"]) == (0.5, 1)


def test_an_estimated_length_is_labelled():
    run = brief_run([Step(text="x" * 200)])
    assert (careful(run, EFFORT).length, careful(run, EFFORT).notes) == (50, ("estimated_length",))
    assert careful(run, EFFORT, mode="nemo").not_evaluated == ("effort",)


def test_length_can_count_the_whole_episode():
    run = brief_run([sampled(150), sampled(50)])
    assert careful(run, EFFORT).final == 1.25
    assert careful(run, EFFORT, length_of="episode").final == 0.5
    with pytest.raises(ValidationError, match="length_of"):
        ShapingSettings(mode="nemo", length_of="episode")


def test_who_opens_the_think_tag_is_a_setting():
    own = brief_run([with_ids([1], [12, 7, 13, 8], "<think>Hm.</think>Done.")])
    prompted = brief_run([with_ids([1, 12], [7, 13, 8])])
    assert finals(own, THINK) == (0.0, 1.0)
    assert finals(prompted, THINK) == (1.0, 1.0)
    assert careful(own, THINK, think_opened_by="prompt").final == 0.0
    assert careful(prompted, THINK, think_opened_by="model").final == 0.0
    assert "penalties.penalize_malformed_think_tag" in str(
        settings_record(ShapingSettings(**THINK))
    )


@pytest.mark.parametrize("text", ["<think>Hm.", "A </think> B", "<think>a</think><think>b</think>"])
def test_stray_think_tags_are_found_without_token_ids(text):
    shaping = careful(brief_run([Step(text=text)]), THINK)
    assert (shaping.fired, shaping.not_evaluated) == (("malformed_think_tag",), ("think_tag_ids",))


def test_metrics_of_one_run_are_valid_json():
    runs = [brief_run([sampled(5)], agent="a")]
    assert math.isnan(pooled(runs, EMPTY, mode="nemo")["a/reward/stddev"])
    metrics = json.loads(json.dumps(pooled(runs, EMPTY), allow_nan=False))
    assert metrics["a/reward/stddev"] is None
    assert sum(metrics["total_reward/histogram"]["counts"]) == 1


def test_the_low_effort_mean_counts_penalties_and_results_keep_the_raw_outcome():
    run, rules = brief_run([sampled(50, text="")], agent="a"), EMPTY | EFFORT
    assert pooled([run], rules, mode="nemo")["mean_reward_low"] == 1.25
    assert pooled([run], rules)["mean_reward_low"] == 0.0
    shaping = careful(run, rules)
    stored = full_result(run, shaping, careful=True)
    [(table, cell)] = result_rows([observe("r", "t", "a", shaping.final, stored)])
    result = json.loads(cell)
    assert (table, result["reward"]) == ("a/full_result", 0.0)
    assert [result["shaping"][key] for key in ("raw", "shaped", "length")] == [1.0, 1.25, 50]


def test_a_penalized_success_is_learned_as_a_failure_and_a_suspect_stays_suspect():
    run = brief_run([Step(text="42", reasoning="42")])
    shaped = with_shaping(run, careful(run, COPIED))
    assert (shaped.outcome, shaped.final_outcome, shaped.succeeded) == (1.0, 0.0, False)
    suspect = brief_run(run.steps, label="suspect")
    assert with_shaping(suspect, careful(suspect, COPIED)).label == "suspect"


def test_a_call_written_as_prose_outranks_a_stray_tag_for_the_constant_advantage():
    config = ShapingSettings(invalid_tool_call_advantage=-5, malformed_thinking_advantage=-3)
    texts = ("<tool_call> </think>", "a </think>", "Done.")
    assert [constant_advantage(Step(text=text), config) for text in texts] == [-5, -3, None]


TEXTS = st.sampled_from(["", " ", "42", "<think>", "</think>"])
IDS = st.lists(st.sampled_from([1, 2, 12, 13]), max_size=300)
STEPS = st.builds(
    Step,
    text=TEXTS,
    reasoning=TEXTS,
    prompt_ids=IDS,
    generation_ids=st.none() | IDS,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(STEPS, max_size=3), st.floats(-100, 100), st.floats(-5, 5))
def test_by_default_a_penalty_never_raises_a_reward(steps, outcome, floor):
    run = brief_run(steps, outcome=outcome)
    assert careful(run, EVERYTHING, penalty_floor=floor).final <= careful(run, EFFORT).final


KEYS = st.sampled_from(["type", "role", "content", "summary", "text", "generation_str"])
LEAVES = st.none() | st.integers(0, 2) | st.sampled_from(["", "reasoning", "user", "<brief>"])
JUNK = st.recursive(LEAVES, lambda x: st.lists(x, max_size=3) | st.dictionaries(KEYS, x))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.dictionaries(KEYS, JUNK), max_size=3) | JUNK, JUNK)
def test_no_logged_row_makes_shaping_fail(output, prompt):
    assert all(map(math.isfinite, finals(gym_run(output, prompt), EVERYTHING)))
