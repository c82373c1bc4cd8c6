import pytest

from rl_reward_pipeline.api import RewardPipelineError, Rewards
from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline_tests.projects import history, run_stages, write_config, write_log

QUEUE = '[[sources]]\nurl = "sqlite:///queue.db"\ninstruction_root = "tasks"'


@pytest.fixture
def config(tmp_path):
    write_example_queue(tmp_path)
    write_log(tmp_path, history())
    return write_config(tmp_path, QUEUE)


def test_a_queue_task_is_answered_live_with_no_store(config):
    with Rewards(config) as rewards:
        rows = rewards.step_rewards(3)
        assert [row.status for row in rows] == ["ok", "ok", "failed", "not_reached"]
        assert rewards.retry_advice(3)[2:] == ["retry", "retry"]
        assert rewards.agent_credit(1) == {rewards.step_rewards(1)[0].agent: pytest.approx(1)}
        assert rewards.exploration(3) is None
    assert not config.with_name(".rl_reward").exists()


def test_stored_history_gives_a_capped_bonus_and_answers_for_logged_runs(config):
    run_stages(config.parent)
    with Rewards(config) as rewards:
        best = max(row.reward for row in rewards.step_rewards(1))
        assert 0 < rewards.exploration(1).curiosity_bonus <= 0.2 * best
        assert rewards.agent_credit("t0-0") == {"agent-0": pytest.approx(1)}
        with pytest.raises(RewardPipelineError, match="3 attempts"):
            rewards.step_rewards("t0")
        with pytest.raises(RewardPipelineError, match="999"):
            rewards.step_rewards(999)
