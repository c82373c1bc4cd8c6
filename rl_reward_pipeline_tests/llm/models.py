"""Language models for tests: tiny random ones for the mechanics, and a real small one."""

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT_TEMPLATE = "{% for m in messages %}<|start|>{{ m.content }}{% endfor %}<|start|>"


def needs_models_extra():
    for package in ("transformers", "peft"):
        pytest.importorskip(package, reason="the `models` extra is not installed")


def small_model():
    """The name of the real model, once it is on disk."""
    needs_models_extra()
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{SMALL_MODEL} cannot be downloaded: {error}")
    return SMALL_MODEL


def save_tiny_model(folder, kind="llama", *, seed=0, chat_template=CHAT_TEMPLATE, **options):
    """A random model of three layers that reads one token for each byte."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|start|>", chat_template=chat_template
    ).save_pretrained(folder)
    shape = {
        "vocab_size": 260,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
        "initializer_range": 0.2,
        "bos_token_id": 256,
        "eos_token_id": 256,
    }
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, **shape | options)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
