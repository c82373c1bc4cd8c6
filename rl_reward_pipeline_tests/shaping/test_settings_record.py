import pytest

from rl_reward_pipeline.shaping.record import (
    SettingsChanged,
    record_differences,
    require_compatible,
    settings_record,
)
from rl_reward_pipeline.shaping.settings import ShapingSettings

EMPTY = {"penalize_empty_final_answer": True}


def record(**given):
    return settings_record(ShapingSettings(**given))


def test_the_refusal_names_every_changed_field():
    saved = record(reward_penalties=EMPTY, penalty_floor=-1)
    current = record(mode="nemo", reward_penalties={"penalize_malformed_think_tag": "yes"})
    with pytest.raises(SettingsChanged, match="rl-reward run") as refusal:
        require_compatible(saved, current)
    assert refusal.value.differences == [
        "penalties.penalize_empty_final_answer",
        "mode",
        "penalties.penalize_malformed_think_tag",
        "penalty_floor",
    ]


def test_settings_that_change_no_reward_leave_the_record_as_it_is():
    assert record(mode="nemo", effort_levels={"low_ub": 5}) == record()
    assert record(reward_penalties=EMPTY, full_results=True) == record(reward_penalties=EMPTY)
    assert record(reward_penalties=EMPTY) != record()


def test_a_record_of_another_version_is_never_compatible():
    assert record_differences(record() | {"version": 2}, record()) == ["version"]
