from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.model.credit import step_credits
from rl_reward_pipeline_tests.builders import make_run, shell_step

RAN = shell_step("ls")
NOT_REACHED = replace(RAN, status="not_reached")


def test_a_gain_goes_to_the_good_steps_and_a_loss_to_the_bad():
    assert step_credits(make_run("a", [RAN] * 2, outcome=2), [0.75, 0.25]) == [1.5, 0.5]
    assert step_credits(make_run("a", [RAN] * 2, outcome=-2), [0.75, 0.25]) == [-0.5, -1.5]


def test_a_missing_outcome_gives_no_credit():
    run = make_run("a", [RAN])
    assert step_credits(run, [0.5]) == [None]


@settings(derandomize=True)
@given(st.floats(-1e6, 1e6), st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=30))
def test_credits_sum_to_the_final_outcome_and_skip_steps_never_reached(final, rewards):
    run = make_run("a", [*[RAN] * len(rewards), NOT_REACHED], outcome=1, shaped_outcome=final)
    credits = step_credits(run, [*rewards, None])
    assert sum(credits) == pytest.approx(final)
    assert credits[-1] == 0
