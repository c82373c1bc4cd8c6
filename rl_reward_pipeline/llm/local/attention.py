"""Attention over a batch that is a prefix tree: each token sees only its own window."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

TREE_ATTENTION = "prefix_tree"


def _tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    branches: Sequence[tuple[Tensor, int]],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **unused: object,
) -> tuple[Tensor, None]:
    """Tensors are (1, heads, rows, size). A branch is a window's path and its shared length."""
    heads_per_key = query.shape[1] // key.shape[1]
    key, value = (part.repeat_interleave(heads_per_key, dim=1) for part in (key, value))
    outputs = []
    for path, shared in branches:
        reach = min(sliding_window or len(path), len(path))
        # The causal kernel skips half of the work, which pays for a short shared part.
        causal = 2 * shared < len(path) and reach == len(path)
        first = 0 if causal else shared
        output = scaled_dot_product_attention(
            query.index_select(2, path[first:]),
            key.index_select(2, path),
            value.index_select(2, path),
            attn_mask=None if causal else _visible(first, len(path), reach, query.device),
            is_causal=causal,
            scale=scaling,
        )
        outputs.append(output[:, :, shared - first :].transpose(1, 2))
    return torch.cat(outputs, dim=1), None


def _visible(first: int, length: int, reach: int, device: torch.device) -> Tensor:
    everything = torch.ones(length - first, length, dtype=torch.bool, device=device)
    return everything.tril(first).triu(first - reach + 1)


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
