import pickle
from dataclasses import FrozenInstanceError

import pytest

from rl_reward_pipeline.core.records import quick_maker, quick_replacer
from rl_reward_pipeline.core.trajectory import ScoredRun, StepScore


def test_a_quickly_made_record_is_like_any_other():
    made = quick_maker(StepScore)(1.0, 0.5, "why", try_again=True)
    usual = StepScore(1.0, 0.5, "why", try_again=True)
    assert type(made) is StepScore
    assert made == usual == pickle.loads(pickle.dumps(made))
    assert hash(made) == hash(usual)
    with pytest.raises(FrozenInstanceError):
        made.value = 2.0


def test_each_quickly_made_record_has_its_own_default():
    make = quick_maker(ScoredRun)
    first, second = make(None, ()), make(None, ())
    assert first.verdicts == second.verdicts == {}
    assert first.verdicts is not second.verdicts


def test_a_quick_replacement_leaves_the_record_as_it_was():
    score = StepScore(1.0, 0.5, "why")
    assert quick_replacer(StepScore)(score, reason="how") == StepScore(1.0, 0.5, "how")
    assert score.reason == "why"
