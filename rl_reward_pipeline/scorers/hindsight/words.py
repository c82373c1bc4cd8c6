"""Texts as sets of words, in any script, and how alike they are."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_WORD = re.compile(r"\w+")
_PART = re.compile(r"[^\W_]{3,}")
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
# A number or identifier, or a capitalised word that does not open a sentence.
_PARTICULAR = re.compile(r"\b(?=\w{0,40}\d)\w{2,}|(?<=[\w,] )[A-Z](?:[a-z]\w+|[A-Z]{2,4}\b)")


def _pairs(match: re.Match[str]) -> str:
    """Overlapping pairs of characters stand in for words."""
    run = match[0]
    return f" {' '.join(run[i : i + 2] for i in range(max(1, len(run) - 1)))} "


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(_pairs, text)


def words(text: str) -> list[str]:
    return _WORD.findall(_spaced(text.lower().replace("\\n", " ")))  # JSON spells a line break so


@lru_cache(maxsize=4096)
def distinct_words(clipped: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words(clipped)))


@lru_cache(maxsize=4096)
def stems(clipped: str) -> frozenset[str]:
    """Rough stems, so that `version_number` meets "version numbers"."""
    text = clipped.lower()
    found = {part.rstrip("s")[:6] for part in _PART.findall(_UNSPACED.sub(" ", text))}
    if not text.isascii():
        found.update(words(" ".join(_UNSPACED.findall(text))))
    return frozenset(found)


def particulars(text: str) -> list[str]:
    """The names, numbers and identifiers: words that have to come from somewhere."""
    return list(dict.fromkeys(word.lower() for word in _PARTICULAR.findall(text)))


class WordSets:
    """Cosines between texts, in which a word counts less the more of these texts hold it."""

    def __init__(self, clipped: Sequence[str]) -> None:
        numbers: dict[str, int] = {}
        self._text = np.array([numbers.setdefault(text, len(numbers)) for text in clipped])
        sets = [distinct_words(text) for text in numbers]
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
