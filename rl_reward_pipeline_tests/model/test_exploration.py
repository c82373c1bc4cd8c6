import pytest
from pydantic import ValidationError

from rl_reward_pipeline.core.trajectory import ScoredRun, StepRow
from rl_reward_pipeline.model.exploration import ExplorationEntry, exploration_entry
from rl_reward_pipeline.model.settings import ExplorationSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step


def entry(reward, novelty):
    run = make_run("run", [shell_step("ls")], outcome=1.0, agent="Research Jr.")
    blank = dict.fromkeys(StepRow.__dataclass_fields__)
    row = StepRow(**blank | {"reward": reward, "novelty": novelty})
    return exploration_entry(ScoredRun(run, (row,)), ExplorationSettings())


def test_a_wholly_new_task_earns_a_fifth_of_its_reward():
    assert entry(0.5, 1.0) == ExplorationEntry("Research Jr.", "bash", 1.0, 0.1, "success", None)


def test_the_bonus_shrinks_with_novelty_and_needs_a_reward():
    assert entry(0.5, 0.25).curiosity_bonus == pytest.approx(0.025)
    assert entry(None, 1.0).curiosity_bonus == 0
    assert entry(0.5, None) is None


def test_the_cap_cannot_be_raised():
    with pytest.raises(ValidationError):
        ExplorationSettings(max_share=0.5)
