"""The device and the number type that this machine is quickest with."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

_MLP_ROWS = 512


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_dtype(device: torch.device) -> torch.dtype:
    """bf16 only where the hardware has it: emulated, it is several times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = any(capabilities.get(flag) for flag in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def lay_out_for_speed(network: torch.nn.Module) -> None:
    """For the CPU. Weights go by column, with which its fp32 matrix product is quicker."""
    if not next(network.parameters()).is_cpu:
        return
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear) and layer.weight.dtype == torch.float32:
            layer.weight.data = layer.weight.data.T.contiguous().T
        elif name.endswith(".mlp") and hasattr(layer, "down_proj"):  # not a mixture of experts
            layer.forward = partial(_in_slices, layer.forward)


def _in_slices(forward: Callable[[Any], torch.Tensor], hidden: torch.Tensor) -> torch.Tensor:
    """A whole batch's wide activations would leave the cache and be paged in anew by each layer."""
    slices = torch.split(hidden.flatten(end_dim=-2), _MLP_ROWS)
    return torch.cat([forward(rows) for rows in slices]).view_as(hidden)
