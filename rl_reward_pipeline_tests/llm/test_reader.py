import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.llm.local.batches import Window, batches
from rl_reward_pipeline_tests.llm.models import (
    needs_models_extra,
    save_tiny_model,
)

needs_models_extra()

import torch  # noqa: E402

from rl_reward_pipeline.llm.local import hardware, loading  # noqa: E402
from rl_reward_pipeline.llm.local.reader import Reader  # noqa: E402

START = tuple(range(10, 40))
WINDOWS = [
    Window((*START, 1, 2, 3), (5, 31, 32)),
    Window((*START, 1, 7, 8, 9), (31, 33)),
    Window(START[:20], (19,)),
    Window((*START[:3], *range(50, 90)), tuple(range(1, 43))),
    Window((99, 98, 97), (2,)),
]


def plain_log_probs(network, window):
    logits = network(input_ids=torch.tensor([window.tokens])).logits[0].float().log_softmax(-1)
    return torch.stack([logits[place - 1, window.tokens[place]] for place in window.scored])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=9)), st.integers(0, 30))
def test_each_window_is_a_path_through_exactly_one_batch(texts, max_rows):
    windows = [Window(tuple(text), (len(text) - 1,)) for text in texts]
    made = list(batches(windows, max_rows))
    assert [window for batch in made for window in batch.windows] == sorted(set(windows))
    for batch in made:
        tokens, positions = batch.rows()
        assert len(tokens) <= max(max_rows, len(batch.paths[0]))
        for window, path in zip(batch.windows, batch.paths, strict=True):
            assert tuple(tokens[path]) == window.tokens[:-1]
            assert list(positions[path]) == list(range(len(path)))


def test_a_shared_beginning_is_read_once():
    (batch,) = batches(WINDOWS[:3], 100)
    assert len(batch.rows()[0]) == len(START) + 4


@pytest.mark.parametrize(
    ("kind", "options", "packs"),
    [
        ("llama", {}, True),
        ("qwen3", {"head_dim": 8}, True),
        ("mistral", {"sliding_window": 6}, True),
        ("mixtral", {"num_local_experts": 2}, True),
        ("gpt2", {}, True),
        ("bloom", {}, False),
        ("lfm2", {"layer_types": ["conv", "full_attention", "conv"]}, False),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["fp32", "bf16"])
def test_batches_give_what_the_models_own_forward_pass_gives(
    tmp_path, monkeypatch, kind, options, packs, dtype
):
    monkeypatch.setattr(loading, "best_dtype", lambda device: dtype)
    folder = save_tiny_model(tmp_path, kind, **options)
    reader, (plain, _) = Reader(folder), loading.load(folder)
    made = list(reader.batches(WINDOWS, 1000))
    assert len(made) == (1 if packs else len(WINDOWS))
    tolerance = 1e-4 if plain.dtype == torch.float32 else 0.2
    for batch in made:
        for window, found in reader.log_probs(batch).items():
            assert found.tolist() == pytest.approx(plain_log_probs(plain, window), abs=tolerance)


def test_a_model_whose_logits_would_be_misread_is_refused(tmp_path):
    with pytest.raises(UsageError, match="changes its logits"):
        Reader(save_tiny_model(tmp_path, "granite", logits_scaling=8.0))


def test_text_that_spells_a_control_token_stays_text(tmp_path):
    reader = Reader(save_tiny_model(tmp_path))
    (tokens,) = reader.encode(["a <|start|> b"])
    assert reader.tokenizer.bos_token_id not in tokens
    assert reader.tokenizer.decode(tokens) == "a <|start|> b"


@pytest.mark.parametrize("lost", ["config.json", "model.safetensors", "tokenizer.json", "damaged"])
def test_a_missing_or_damaged_model_is_one_line_that_says_how_to_get_it(tmp_path, lost):
    save_tiny_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"x") if lost == "damaged" else (
        tmp_path / lost
    ).unlink()
    with pytest.raises(UsageError, match="hf download") as raised:
        Reader(str(tmp_path))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_the_processor_has_it(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.best_dtype(torch.device("cpu")) == dtype
