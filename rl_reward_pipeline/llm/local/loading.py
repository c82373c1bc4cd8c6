"""Loading a model and its tokenizer, from Hugging Face or a folder."""

from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.llm.local.hardware import best_device, best_dtype

_SAMPLES_PER_WEIGHT = 1024


def load(source: str, *, allow_bf16: bool = True) -> tuple[Any, Any]:
    """A frozen causal language model on the best device, and its tokenizer."""
    device = best_device()
    dtype = best_dtype(device) if allow_bf16 else torch.float32
    network, tokenizer = pretrained(AutoModelForCausalLM, source, dtype, "the model")
    return network.to(device), tokenizer


def pretrained(kind: Any, source: str, dtype: torch.dtype, what: str) -> tuple[Any, Any]:
    """A frozen network and its tokenizer. No code or pickle of the model's is run."""
    logging.disable_progress_bar()
    try:
        network = kind.from_pretrained(
            source, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise UsageError(
            f"cannot load {what} {shorten(source, 200)}: name one on Hugging Face, or a folder "
            f"made by `hf download NAME --local-dir FOLDER` ({shorten(str(error), 160)})"
        ) from error
    return network.eval().requires_grad_(False), tokenizer


def context_limit(network: Any) -> int:
    return getattr(network.config.get_text_config(), "max_position_embeddings", None) or 2**31


def weights_fingerprint(network: torch.nn.Module) -> str:
    """A sample of every weight, so a model keeps its identity across folders and hardware."""
    samples = (
        weight.flatten()[:: max(1, weight.numel() // _SAMPLES_PER_WEIGHT)]
        for weight in network.parameters()
    )
    return digest([sample.bfloat16().float().cpu().numpy().tobytes() for sample in samples])
