"""How alike texts are, as sets of words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class WordSets:
    """Cosines between texts, in which a word counts less the more of these texts hold it."""

    def __init__(self, clipped: Sequence[str], distinct: Callable[[str], Sequence[str]]) -> None:
        self._text = _numbered(clipped)
        sets = list(map(distinct, dict.fromkeys(clipped)))
        self._sizes = np.fromiter(map(len, sets), np.intp)
        # These three have an entry for each word of each distinct text.
        self._holder = holder = np.arange(len(sets)).repeat(self._sizes)
        self._words = _numbered(chain.from_iterable(sets))
        holders = np.bincount(self._words, np.bincount(self._text)[holder])
        weights = (1 + np.log((len(clipped) + 1) / (holders + 1)))[self._words]
        self._weights = weights / np.sqrt(np.bincount(holder, weights**2))[holder]

    def cosines(self, first: Integers, second: Integers) -> Floats:
        """Of the texts at these positions, pair by pair. The two arrays are broadcast."""
        first, second = self._text[first], self._text[second]
        wanted = np.zeros(len(self._sizes), bool)
        wanted[first] = wanted[second] = True
        place = wanted.cumsum() - 1
        found: Floats = self._products(wanted.nonzero()[0])[place[first], place[second]]
        return found.round(9)  # the last digits depend on the machine's way of adding

    def _products(self, texts: Integers) -> Floats:
        """A square table for these distinct texts."""
        sizes, row, words, weights = self._sizes, self._holder, self._words, self._weights
        if len(texts) < len(sizes):
            ends, sizes = sizes.cumsum()[texts], sizes[texts]
            row = np.arange(len(texts)).repeat(sizes)
            entries = np.arange(len(row)) + (ends - sizes.cumsum())[row]
            words, weights = words[entries], weights[entries]
        # A word that only one text holds adds to no product, so it needs no column.
        shared = np.bincount(words) > 1
        kept = shared[words]
        table = np.zeros((len(texts), np.count_nonzero(shared)))
        table[row[kept], shared.cumsum()[words[kept]] - 1] = weights[kept]
        products: Floats = table @ table.T
        products.flat[:: len(texts) + 1] = sizes > 0
        return products


def _numbered(texts: Iterable[str]) -> Integers:
    """Equal texts get one number, counting from 0 in order of appearance."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, texts), np.intp)
