"""How alike texts are, as sets of words."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class WordSets:
    """Cosines between texts, in which a word counts less the more of these texts hold it."""

    def __init__(self, clipped: Sequence[str], distinct: Callable[[str], Sequence[str]]) -> None:
        numbers: dict[str, int] = {}
        self._text = np.array([numbers.setdefault(text, len(numbers)) for text in clipped])
        sets = [distinct(text) for text in numbers]
        flat = list(chain.from_iterable(sets))
        vocabulary = {word: number for number, word in enumerate(dict.fromkeys(flat))}
        self._words = np.fromiter(map(vocabulary.__getitem__, flat), np.intp, len(flat))
        self._sizes = np.array([len(found) for found in sets])
        self._starts = np.cumsum(self._sizes) - self._sizes
        holders = np.bincount(self._words, np.repeat(np.bincount(self._text), self._sizes))
        self._rarity = 1 + np.log((len(clipped) + 1) / (holders + 1))

    def cosines(self, chosen: Integers) -> Floats:
        """A square table for the texts at these positions."""
        texts, position = np.unique(self._text[chosen], return_inverse=True)
        sizes = self._sizes[texts]
        row = np.repeat(np.arange(len(texts)), sizes)
        shift = self._starts[texts] - (np.cumsum(sizes) - sizes)
        found = self._words[np.arange(len(row)) + shift[row]]
        weights = self._rarity[found]
        weights /= np.sqrt(np.bincount(row, weights**2))[row]
        # A word that only one text holds adds to no product, so it needs no column.
        shared = np.bincount(found) > 1
        kept = shared[found]
        table = np.zeros((len(texts), shared.sum()))
        table[row[kept], np.cumsum(shared)[found[kept]] - 1] = weights[kept]
        products: Floats = table @ table.T
        np.fill_diagonal(products, sizes > 0)
        return products.round(9)[position][:, position]
