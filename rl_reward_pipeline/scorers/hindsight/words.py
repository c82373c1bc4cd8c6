"""How alike texts are, as sets of words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_NARROW = 300  # words; a table is quicker to multiply than to trim


class WordSets:
    """Cosines between a task's texts. A word counts less the more of those texts hold it.

    It takes several tasks, since a small one would cost more in calls of NumPy than in work. No
    two of them share a number for a text or a word, so none moves the cosines of another.
    """

    def __init__(
        self, tasks: Sequence[Sequence[str]], distinct: Callable[[str], Sequence[str]]
    ) -> None:
        self._text = _numbered(tasks)
        sets = [list(map(distinct, dict.fromkeys(texts))) for texts in tasks]
        self._sizes = np.fromiter(map(len, chain.from_iterable(sets)), np.intp)
        task_size = np.repeat(list(map(len, tasks)), list(map(len, sets)))
        # These have an entry for each word of each distinct text.
        text = np.arange(len(self._sizes)).repeat(self._sizes)
        self._words = _numbered(map(chain.from_iterable, sets))
        holders = np.bincount(self._words, np.bincount(self._text)[text])[self._words]
        weights = 1 + np.log((task_size[text] + 1) / (holders + 1))
        self._weights = weights / np.sqrt(np.bincount(text, weights**2))[text]

    def cosines(
        self, members: Integers, groups: Integers, first: Integers, second: Integers
    ) -> Floats:
        """Of pairs of members of one group. `first` and `second` are broadcast.

        `members` are positions among all the texts. `groups` numbers their groups, from 0 upward.
        Each group lies within a task, and costs the square of its size.
        """
        known = len(self._sizes)
        distinct, row = np.unique(groups * known + self._text[members], return_inverse=True)
        group, texts = np.divmod(distinct, known)
        heights = np.bincount(group)
        products = np.concatenate(list(self._tables(texts, heights)), axis=None)
        row_start, column = _starts(heights[group]), _ramps(heights)
        products[row_start + column] = self._sizes[texts] > 0
        found: Floats = products[row_start[row][first] + column[row][second]]
        return found.round(9)  # the last digits depend on the machine's way of adding

    def _tables(self, texts: Integers, heights: Integers) -> Iterator[Floats]:
        """The products within each group of texts. Their diagonals mean nothing."""
        sizes = self._sizes[texts]
        entries = _starts(self._sizes)[texts].repeat(sizes) + _ramps(sizes)
        rows = _ramps(heights).repeat(sizes)
        words, weights = self._words[entries], self._weights[entries]
        bounds = pairwise([0, *sizes.cumsum()[heights.cumsum() - 1].tolist()])
        for height, (start, stop) in zip(heights.tolist(), bounds, strict=True):
            yield _products(height, rows[start:stop], words[start:stop], weights[start:stop])


def _products(height: int, rows: Integers, words: Integers, weights: Floats) -> Floats:
    if not len(words):
        return np.zeros((height, height))
    columns = words - words.min()
    width = columns.max() + 1
    if width > _NARROW:
        # A word that only one text holds adds to no product, so it needs no column.
        shared = np.bincount(columns) > 1
        kept, width = shared[columns], np.count_nonzero(shared)
        rows, columns, weights = rows[kept], shared.cumsum()[columns[kept]] - 1, weights[kept]
    table = np.zeros((height, width))
    table[rows, columns] = weights
    return table @ table.T


def _numbered(tasks: Iterable[Iterable[str]]) -> Integers:
    """Equal texts of one task get one number, counting on from 0 in order of appearance."""
    unused = count().__next__
    numbers = (map(defaultdict[str, int](unused).__getitem__, texts) for texts in tasks)
    return np.fromiter(chain.from_iterable(numbers), np.intp)


def _starts(lengths: Integers) -> Integers:
    starts: Integers = lengths.cumsum() - lengths
    return starts


def _ramps(lengths: Integers) -> Integers:
    """0, 1, 2... up to each length in turn."""
    starts = _starts(lengths).repeat(lengths)
    return np.arange(len(starts)) - starts
