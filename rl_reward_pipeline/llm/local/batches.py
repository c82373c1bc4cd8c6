"""Batches by length: windows are laid end to end, unpadded, and a shared beginning only once.

Attempts at a task begin alike, and so do all runs under one system prompt. A batch is therefore
a prefix tree, in which each window is a path of rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass(frozen=True, order=True, slots=True)
class Window:
    """Tokens that fit in the model's context, and the places of those to be scored."""

    tokens: tuple[int, ...]
    scored: tuple[int, ...]  # rising, from 1 at the least

    @property
    def inputs(self) -> Indices:
        return np.array(self.tokens[: self.scored[-1]])


@dataclass(frozen=True, slots=True)
class Batch:
    windows: Sequence[Window]
    paths: Sequence[Indices]  # for each window, the row of each of its inputs
    shared: Sequence[int]  # for each window, how many of those rows an earlier one added

    def rows(self) -> tuple[Indices, Indices]:
        """Each row's token, and that token's position in its windows."""
        added = [
            (window.inputs[shared:], np.arange(shared, window.scored[-1]))
            for window, shared in zip(self.windows, self.shared, strict=True)
        ]
        tokens, positions = zip(*added, strict=True)
        return np.concatenate(tokens), np.concatenate(positions)

    def predictions(self) -> Indices:
        """For each scored token, window by window: the row that predicts it, and the token."""
        return np.array(
            [
                (path[place - 1], window.tokens[place])
                for window, path in zip(self.windows, self.paths, strict=True)
                for place in window.scored
            ]
        )


def batches(windows: Iterable[Window], max_rows: int) -> Iterator[Batch]:
    """Every distinct window once, uncut. With `max_rows` 0, each is a batch of its own."""
    held: list[Window] = []
    paths: list[Indices] = []
    shares: list[int] = []
    rows = 0
    # In sorted order, no earlier window has more in common with a window than the one before it.
    for window in sorted(set(windows)):
        length = window.scored[-1]
        shared = _common_length(held[-1].inputs, window.inputs) if held else 0
        if held and (max_rows == 0 or rows + length - shared > max(max_rows, rows)):
            yield Batch(held, paths, shares)
            held, paths, shares, rows, shared = [], [], [], 0, 0
        added = np.arange(rows, rows + length - shared)
        paths.append(np.concatenate([paths[-1][:shared], added]) if shared else added)
        held.append(window)
        shares.append(shared)
        rows += len(added)
    if held:
        yield Batch(held, paths, shares)


def _common_length(first: Indices, second: Indices) -> int:
    length = min(len(first), len(second))
    differing = np.flatnonzero(first[:length] != second[:length])
    return int(differing[0]) if len(differing) else length
