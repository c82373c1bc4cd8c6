"""The device and the number type that this machine is quickest with."""

import torch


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
    """Store weights by column, with which the CPU's fp32 matrix product is quicker."""
    for layer in network.modules():
        if (
            isinstance(layer, torch.nn.Linear)
            and layer.weight.is_cpu
            and layer.weight.dtype == torch.float32
        ):
            layer.weight.data = layer.weight.data.T.contiguous().T
