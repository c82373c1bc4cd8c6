"""What the PRM is trained to do, and how well it does it (Yuan et al. 2024, arXiv:2412.01981)."""

from collections.abc import Sequence
from itertools import combinations

import torch
from torch import Tensor


def outcome_loss(log_ratio_sums: Tensor, outcomes: Tensor, beta: float) -> Tensor:
    """Cross-entropy of each run's outcome, with beta times its log-ratio as the log-odds."""
    if ((outcomes < 0) | (outcomes > 1)).any():
        raise ValueError("an outcome to train on must be from 0 to 1")
    return torch.nn.functional.binary_cross_entropy_with_logits(beta * log_ratio_sums, outcomes)


def pair_accuracy(scores: Sequence[float], outcomes: Sequence[float]) -> float:
    """How often two attempts at a task are ordered like their outcomes, weighted by the gap."""
    agreement = total = 0.0
    for (score, outcome), (other_score, other) in combinations(
        zip(scores, outcomes, strict=True), 2
    ):
        direction = (score - other_score) * (outcome - other)
        agreement += abs(outcome - other) * (0.5 if direction == 0 else direction > 0)
        total += abs(outcome - other)
    return agreement / total if total else 0.5
