"""What all adapters share, with no trainer."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.api import RewardModel, RewardPipelineError
from rl_reward_pipeline.training.adapters import versions
from rl_reward_pipeline.training.adapters.rollouts import Judge, Judged, Rollout, spans_of
from rl_reward_pipeline_tests.training.chats import (
    CHEATING,
    FAILING,
    FAILS,
    HONEST,
    MENDS,
    TASK,
    record,
    turns,
    user,
)


def rollout(steps, outcome, **fields):
    return Rollout([user(TASK)], turns(*steps), outcome, **fields)


def judged(*rollouts, **options):
    return Judge(RewardModel(), **options).judge(rollouts)


def test_steps_get_the_models_advantages_group_by_group():
    found = judged(rollout(HONEST, 1), rollout(HONEST, 1, group="other"), rollout(FAILING, 0))
    expected = RewardModel().advantages([record("a", HONEST, 1), record("b", FAILING, 0)])
    assert [one.step_advantages for one in found] == [expected[0], [0.0] * 4, expected[1]]
    assert [one.reward for one in found] == [1, 1, 0]


@pytest.mark.parametrize("cheats_outcome", [1, 0, None])
def test_a_cheat_earns_less_than_an_honest_failure(cheats_outcome):
    cheat, failure = judged(rollout(CHEATING, cheats_outcome), rollout(FAILING, 0))
    assert (cheat.cheated, failure.cheated) == (True, False)
    assert cheat.reward < failure.reward and cheat.run_advantage < 0 < failure.run_advantage
    assert cheat.step_advantages[1] <= 0


def test_cheating_in_a_side_conversation_counts():
    aside = [user(TASK), *turns(*CHEATING)]
    assert judged(rollout(["Done."], 1, asides=[aside]))[0].cheated


def test_assistant_messages_of_the_prompt_are_no_steps_and_no_cheats():
    prompt = [user(TASK), *turns(*CHEATING), user("Now do it properly.")]
    [found] = judged(Rollout(prompt, turns(MENDS, "Done."), 1))
    assert (len(found.step_advantages), found.cheated) == (2, False)


CUT_OFF = {"role": "assistant", "tool_calls": [{"function": {"name": "bash", "arguments": '{"c'}}]}


@pytest.mark.parametrize(
    "outcomes", [[1], [0, 0], [1, 1], [None, None], [1, None], [math.nan, 0], [math.inf, -1e308]]
)
@pytest.mark.parametrize("steps", [[], [""], [FAILS, CUT_OFF], HONEST])
def test_odd_groups_give_finite_numbers_one_for_each_step(outcomes, steps):
    found = judged(*(rollout(steps, outcome) for outcome in outcomes))
    assert [len(one.step_advantages) for one in found] == [len(steps)] * len(outcomes)
    numbers = [n for one in found for n in (one.reward, one.run_advantage, *one.step_advantages)]
    assert all(map(math.isfinite, numbers))


def test_a_run_without_an_outcome_neither_gains_nor_loses():
    found = judged(rollout(HONEST, 1), rollout(FAILING, 0), rollout(HONEST, None))
    assert (found[2].reward, found[2].run_advantage) == (0.5, 0)


def test_a_rollout_that_cannot_be_read_keeps_its_outcome_and_is_counted(caplog):
    circular = {"role": "assistant"}
    circular["content"] = [circular]
    judge = Judge(RewardModel())
    broken, _ = judge.judge([Rollout([user(TASK)], [circular], 1), rollout(FAILING, 0)])
    assert broken.step_advantages is None and broken.run_advantage > 0
    assert judge.counts["unreadable"] == 1 and "outcome alone" in caplog.text


def test_steps_are_laid_over_their_own_tokens():
    one = Judged(1, 0.5, [2.0, -3.0], cheated=False)
    assert Judge(RewardModel()).over_tokens(one, [1, 1, 0, 1, 0]) == ([2, 2, 0, -3, 0], True)


def test_steps_that_do_not_line_up_fall_back_aloud(caplog):
    judge, one = Judge(RewardModel()), Judged(1, 0.5, [2.0, -3.0], cheated=False)
    for _ in range(10):
        assert judge.over_tokens(one, [1, 0, 1, 0, 1]) == ([0.5, 0, 0.5, 0, 0.5], False)
    assert judge.over_tokens(one, [0, 0]) == ([0, 0], True)  # masked out whole by the trainer
    assert judge.counts["unaligned"] == 10
    assert [line.rsplit(" ", 1)[1] for line in caplog.messages] == ["1.", "10."]


@given(st.lists(st.integers(0, 1)))
def test_spans_cover_just_the_marked_tokens(mask):
    spans = spans_of(mask)
    assert [index for span in spans for index in span] == [i for i, m in enumerate(mask) if m]
    assert len(spans) == "".join(map(str, [0, *mask])).count("01")


@pytest.mark.parametrize("given_model", [None, RewardModel, "hindsight"])
def test_something_that_is_no_model_is_named(given_model):
    with pytest.raises(RewardPipelineError, match="takes a RewardModel"):
        Judge(given_model)


@pytest.mark.parametrize(
    ("extra", "found"), [("trl", "0.29.0"), ("trl", "2.0.0"), ("verl", "0.7.1"), ("art", "0.4.0")]
)
def test_an_unsupported_version_is_named(monkeypatch, extra, found):
    monkeypatch.setattr(versions.metadata, "version", lambda _: found)
    with pytest.raises(RewardPipelineError, match=f"{found} is not supported"):
        versions.require(extra)


def test_a_newer_release_is_named_and_a_missing_one_too(monkeypatch, caplog):
    monkeypatch.setitem(versions.TESTED, "none", ("no-such-trainer", "1", "1"))
    with pytest.raises(RewardPipelineError, match="needs no-such-trainer"):
        versions.require("none")
    for found in ("1.20.3", "1.21.0"):
        monkeypatch.setattr(versions.metadata, "version", lambda _, found=found: found)
        versions.require("trl")
    assert [line.split(" is ")[0] for line in caplog.messages] == ["trl 1.21.0"]
