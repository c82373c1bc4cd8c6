import pytest

from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.prompts import Prompt
from rl_reward_pipeline_tests.llm.models import needs_models_extra, save_tiny_model, small_model
from rl_reward_pipeline_tests.projects import record, write_config

needs_models_extra()

RUN = record("r", [("mkdir build", ""), ("mkae", "mkae: command not found")], outcome=0)


@pytest.mark.parametrize(("context", "why"), [(8192, "cut off"), (2048, "lower context_tokens")])
def test_a_local_model_that_cannot_answer_leaves_the_signals_diagnosis(tmp_path, context, why):
    folder = save_tiny_model(tmp_path / "model", max_position_embeddings=context)
    config = write_config(tmp_path, f'[diagnosis]\nlocal_model = "{folder}"\nreply_tokens = 32')
    (diagnosis,) = RewardModel(config).diagnose([RUN])
    assert diagnosis.by == "signals" and why in diagnosis.note


@pytest.mark.slow
def test_a_real_small_model_writes_a_reply_and_is_charged_for_it():
    from rl_reward_pipeline.llm.local.chat import LocalChat

    budget = Budget(calls=1, tokens=1000)
    turns = [
        {"role": "system", "content": "Answer in one short sentence."},
        {"role": "user", "content": "What is the capital of France?"},
    ]
    assert "Paris" in LocalChat(small_model(), 64, budget).reply(Prompt(turns, "reply", {}))
    assert budget.calls_left == 0 and 900 < budget.tokens_left < 1000
