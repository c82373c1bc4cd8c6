"""verl's own trainer class and configuration, up to the advantages; the rest needs GPUs.

It runs where the `verl` extra is installed. A dict stands in for the queue, which would start Ray.
"""

from pathlib import Path

import pytest

from rl_reward_pipeline.api import RewardModel, RewardPipelineError
from rl_reward_pipeline.training.adapters.rollouts import spans_of
from rl_reward_pipeline.training.adapters.verl import register_trainers
from rl_reward_pipeline_tests.training.chats import (
    CHEATING,
    FAILING,
    FAILS,
    HONEST,
    LOOKS,
    TASK,
    byte_tokenizer,
    record,
    turns,
    user,
)


@pytest.fixture
def trainer_of(monkeypatch):
    base = pytest.importorskip("verl.trainer.ppo.v1.trainer_base")
    import hydra

    monkeypatch.setattr(base, "TRAINER_REGISTRY", dict(base.TRAINER_REGISTRY))
    register_trainers(RewardModel())

    def build(*more, template="qwen2_5"):
        given = ["trainer.v1.trainer_mode=rl_reward_sync", "algorithm.adv_estimator=grpo", *more]
        folder = Path(base.__file__).parents[2] / "config"
        with hydra.initialize_config_dir(str(folder), version_base=None):
            config = hydra.compose("ppo_trainer", given)
        trainer = base.get_trainer_cls(config.trainer.v1.trainer_mode)(config=config)
        trainer.tokenizer = byte_tokenizer(template)
        return trainer

    return build


@pytest.fixture
def compute(monkeypatch):
    """Runs `_compute_advantage` on rows by key, and gives each row's advantages and the metrics."""
    tq = pytest.importorskip("transfer_queue")
    from tensordict import TensorDict
    from transfer_queue.storage.managers.simple_storage_manager import AsyncSimpleStorageManager

    def run(trainer, rows):
        tags = [{"is_padding": key.startswith("pad")} for key in rows]
        batch = tq.KVBatchMeta(list(rows), tags, "train")
        pack, first = AsyncSimpleStorageManager._pack_field_values, next(iter(rows.values()))
        stored = {name: pack([row[name] for row in rows.values()]) for name in first}
        stored["uid"] = pack([key.split("_")[0] for key in rows])

        def get(keys, partition_id, select_fields):
            return TensorDict({n: stored[n] for n in select_fields if n in stored}, len(keys))

        monkeypatch.setattr(tq, "kv_batch_get", get)
        monkeypatch.setattr(tq, "kv_batch_put", lambda fields, **_: stored.update(fields) or batch)
        metrics = {}
        assert trainer._compute_advantage(batch, metrics=metrics) is batch
        values = [row.tolist() for row in stored["advantages"].unbind()]
        return dict(zip(rows, values, strict=True)), metrics

    return run


def row_of(tokenizer, steps, outcome):
    """As verl's tool loop leaves a rollout."""
    from verl.experimental.agent_loop.agent_loop import AgentLoopOutput

    opening, end = "<|im_start|>assistant\n", "<|im_end|>"
    text = tokenizer.apply_chat_template([user(TASK), *turns(*steps)], tokenize=False)
    ids, mask, (_, *said) = [], [], text.split(opening)
    for number, turn in enumerate(said, 1):
        own, _, answer = turn.partition(end)
        for part, marked in ((own + end, 1), (answer + opening, 0))[: 1 + (number < len(said))]:
            ids += tokenizer.encode(part)
            mask += [marked] * (len(ids) - len(mask))
    output = AgentLoopOutput(
        prompt_ids=[1], response_ids=ids, response_mask=mask, reward_score=outcome, metrics={}
    )
    row = {name: output.as_dict()[name] for name in ("responses", "response_mask", "rm_scores")}
    return row | {"loss_mask": row["response_mask"].clone(), "raw_prompt": [user(TASK)]}


def by_step(values, row):
    return [{values[index] for index in span} for span in spans_of(row["loss_mask"].tolist())]


@pytest.mark.parametrize("template", ["qwen2_5", "qwen3_coder"])
def test_each_steps_tokens_get_what_the_model_gives_that_step(trainer_of, compute, template):
    trainer = trainer_of(template=template)
    runs = [(HONEST, 1), (CHEATING, 1), ([[LOOKS, FAILS], FAILING[1]], 0)]
    rows = {f"u_{n}_0": row_of(trainer.tokenizer, *run) for n, run in enumerate(runs)}
    rows["other_0_0"] = row_of(trainer.tokenizer, FAILING, 0)
    rows["pad_0_0"] = row_of(trainer.tokenizer, [""], 0)
    found, metrics = compute(trainer, rows)
    expected = RewardModel().advantages([record(str(n), *run) for n, run in enumerate(runs)])
    for key, values in zip(rows, [*expected, [0, 0], [0]], strict=True):
        assert [value for [value] in by_step(found[key], rows[key])] == pytest.approx(values)
    assert metrics == {"rl_reward/cheated": 1 / 4, "rl_reward/unaligned": 0}


def test_a_token_that_verl_rejected_splits_no_step(trainer_of, compute):
    trainer = trainer_of()
    rows = {f"u_{n}_0": row_of(trainer.tokenizer, ["Done." * (n + 1)], n) for n in (0, 1)}
    rows["u_1_0"]["response_mask"][2] = 0
    found, metrics = compute(trainer, rows)
    assert found["u_1_0"][2] == 0 < found["u_1_0"][1] == found["u_1_0"][3]
    assert metrics["rl_reward/unaligned"] == 0


def test_an_attempt_in_several_parts_gets_the_runs_advantage(trainer_of, compute, caplog):
    trainer = trainer_of()
    parts = {"u_0_1": (["Over to you."], 1), "u_1_0": (FAILING, 0), "u_0_0": ([FAILS, "Hm."], 1)}
    rows = {key: row_of(trainer.tokenizer, *part) for key, part in parts.items()}
    found, metrics = compute(trainer, rows)
    [[first], [second]] = by_step(found["u_0_0"], rows["u_0_0"])
    assert first == second == found["u_0_1"][0] == pytest.approx(0.5**0.5, abs=1e-4)
    assert metrics["rl_reward/unaligned"] == 0.5 and "do not line up" in caplog.text


def test_the_trainer_stays_synchronous_and_names_what_it_cannot_do(trainer_of, caplog):
    assert type(trainer_of().replay_buffer).__name__ == "ReplayBuffer"
    trainer_of("actor_rollout_ref.rollout.multi_turn.format=gpt-oss")
    assert "gpt-oss are read as plain text" in caplog.text
    with pytest.raises(RewardPipelineError, match="use_kl_in_reward"):
        trainer_of("algorithm.use_kl_in_reward=true")
