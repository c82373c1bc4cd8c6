"""TRL's own trainer, with tools. The model is tiny and random, and a whole call is one token."""

import json
import math

import pytest

from rl_reward_pipeline.api import RewardModel, RewardPipelineError
from rl_reward_pipeline_tests.llm.models import small_model
from rl_reward_pipeline_tests.training.chats import (
    CHEATING,
    FAILING,
    HONEST,
    TASK,
    byte_tokenizer,
    on_cpu,
    template,
    tiny_model,
    turns,
    user,
)

PROMPT = [user("Open the door.")]
CALLS = ["take_key", "open_door", "look"]


@pytest.fixture
def adapter():
    pytest.importorskip("trl", reason="the `trl` extra is not installed")
    from rl_reward_pipeline.training.adapters import trl

    return trl


class Room:
    def reset(self, **row):
        self._has_key = self.is_open = False

    def take_key(self) -> str:
        """Take the key."""
        self._has_key = True
        return "You have the key."

    def open_door(self) -> str:
        """Open the door."""
        if not self._has_key:
            raise ValueError("The door is locked.")
        self.is_open = True
        return "The door is open."

    def look(self) -> str:
        """Look around."""
        return "A door and a key."


def opened(environments, **_):
    return [float(room.is_open) for room in environments]


def one_call_a_turn(tokenizer):
    """Settings for generation under which a turn is one of the calls, or a word, and then ends."""
    calls = [json.dumps({"name": name, "arguments": {}}) for name in CALLS]
    words = [*(f"<tool_call>\n{call}\n</tool_call>" for call in calls), "That is all."]
    tokenizer.add_tokens(words)
    ids, end = tokenizer.convert_tokens_to_ids(words), tokenizer.eos_token_id
    bias = [[[one], 50.0] for one in ids] + [[[one, end], 100.0] for one in ids]
    return {"sequence_bias": bias}


def trainer_of(kind, tokenizer, folder, *, model=None, settings=None, **options):
    from datasets import Dataset
    from trl import GRPOConfig

    defaults = {"max_steps": 1, "per_device_train_batch_size": 8, "num_generations": 8}
    defaults |= {"max_completion_length": 400, "max_tool_calling_iterations": 3, "logging_steps": 1}
    generation = one_call_a_turn(tokenizer)
    arguments = GRPOConfig(
        **on_cpu(folder), generation_kwargs=generation, **defaults | (settings or {})
    )
    return kind(
        model=model(tokenizer) if model else tiny_model(tokenizer),
        args=arguments,
        processing_class=tokenizer,
        train_dataset=Dataset.from_list([{"prompt": PROMPT}] * 8),
        **{"reward_funcs": opened, "environment_factory": Room} | options,
    )


def watched(trainer):
    """The batches that the loss is given."""
    batches, compute = [], trainer.compute_loss

    def compute_loss(model, inputs, **options):
        batches.append(inputs)
        return compute(model, inputs, **options)

    trainer.compute_loss = compute_loss
    return batches


class ByCall:
    """A model whose advantage says which call the step made."""

    def advantages(self, runs):
        return [
            [CALLS.index(step.calls[0].name) + 1.0 if step.calls else -1.0 for step in run.steps]
            for run in runs
        ]


@pytest.mark.parametrize("length", [400, 100], ids=["whole", "cut off"])
def test_each_token_gets_the_advantage_of_its_own_step(adapter, tmp_path, length):
    tokenizer = byte_tokenizer("qwen2_5")
    settings = {"max_completion_length": length}
    trainer = trainer_of(
        adapter.StepGRPOTrainer, tokenizer, tmp_path, settings=settings, reward_model=ByCall()
    )
    batches = watched(trainer)
    trainer.train()
    [batch] = batches
    own = (batch["completion_mask"] * batch["tool_mask"]).bool()
    assert not batch["advantages"][~own].any()
    tokens = tokenizer.convert_ids_to_tokens(batch["completion_ids"][own].tolist())
    expected = []
    for token in tokens:
        called = [number for number, name in enumerate(CALLS, 1) if name in token]
        expected.append(expected[-1] if token == tokenizer.eos_token else (called or [-1])[0])
    assert batch["advantages"][own].tolist() == expected and set(expected) == {-1, 1, 2, 3}
    assert trainer.rollout_counts["rollouts"] == 8 and not trainer.rollout_counts["unaligned"]


def train_on_the_room(adapter, tokenizer, folder, model, **settings):
    options = {"model": model, "settings": settings, "reward_model": RewardModel()}
    trainer = trainer_of(adapter.StepGRPOTrainer, tokenizer, folder, **options)
    batches = watched(trainer)
    trainer.train()
    logs = trainer.state.log_history[:-1]
    assert len(logs) == settings["max_steps"] and any(log["grad_norm"] > 0 for log in logs)
    assert all(math.isfinite(log["loss"]) and log["rl_reward/unaligned"] == 0 for log in logs)
    rows = [row[row != 0] for batch in batches for row in batch["advantages"]]
    assert any(len(row.unique()) > 1 for row in rows), "no run's steps differ"


def test_a_model_trains_on_step_advantages(adapter, tmp_path):
    train_on_the_room(adapter, byte_tokenizer("qwen2_5"), tmp_path, tiny_model, max_steps=3)


@pytest.mark.slow
def test_a_small_real_model_trains(adapter, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    def model(tokenizer):
        loaded = AutoModelForCausalLM.from_pretrained(small_model(), dtype="float32")
        loaded.resize_token_embeddings(len(tokenizer))
        return loaded

    shape = {"per_device_train_batch_size": 4, "num_generations": 4}
    tokenizer = AutoTokenizer.from_pretrained(small_model(), chat_template=template("qwen2_5"))
    train_on_the_room(adapter, tokenizer, tmp_path, model, max_steps=2, **shape)


@pytest.mark.filterwarnings("ignore:You are using 'rollout_func'")
def test_a_rollout_with_hidden_turns_gets_the_runs_advantage(adapter, tmp_path, caplog):
    def rollouts(prompts, trainer):
        count = len(prompts)
        ids = {"prompt_ids": [[1, 2]] * count, "completion_ids": [[40, 41, 42]] * count}
        return ids | {"logprobs": None, "env_mask": [[1, 0, 1]] * count}

    trainer = trainer_of(
        adapter.StepGRPOTrainer,
        byte_tokenizer("qwen2_5"),
        tmp_path,
        settings={"per_device_train_batch_size": 2, "num_generations": 2},
        reward_model=RewardModel(),
        reward_funcs=lambda **_: [1.0, 0.0],
        environment_factory=None,
        rollout_func=rollouts,
    )
    batches = watched(trainer)
    trainer.train()
    expected = [
        [pytest.approx(sign * 0.5**0.5 * m, abs=1e-4) for m in (1, 0, 1)] for sign in (-1, 1)
    ]
    assert sorted(batches[0]["advantages"].tolist()) == expected
    assert trainer.rollout_counts["unaligned"] == 2 and "do not line up" in caplog.text
    assert trainer.state.log_history[0]["rl_reward/unaligned"] == 1


def test_the_reward_function_serves_trls_own_trainer(adapter, tmp_path):
    from trl import GRPOTrainer

    reward = adapter.reward_function(RewardModel(), opened)
    trainer = trainer_of(GRPOTrainer, byte_tokenizer("qwen2_5"), tmp_path, reward_funcs=reward)
    trainer.train()
    log = trainer.state.log_history[0]
    assert log["rewards/rl_reward/std"] > 0 and log["rl_reward/cheated"] == 0


def test_the_reward_function_does_not_pay_for_cheating(adapter):
    reward = adapter.reward_function(RewardModel(), lambda passed, **_: passed)
    completions = [turns(*steps) for steps in (HONEST, CHEATING, FAILING)] + ["Plain text."]
    prompts = [[user(f"{TASK} ({number})")] for number in range(3)] + ["Say something."]
    found = reward(prompts=prompts, completions=completions, passed=[True, 1, -5, None])
    assert found == [1, -6.5, -5, 0]


def test_the_reward_function_names_a_wrong_outcome_function(adapter):
    async def later(**_):
        return []

    with pytest.raises(RewardPipelineError, match="not async"):
        adapter.reward_function(RewardModel(), later)
    with pytest.raises(RewardPipelineError, match="0 values for 1 runs"):
        adapter.reward_function(RewardModel(), lambda **_: [])(["Go."], ["Done."])
