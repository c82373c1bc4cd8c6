"""Texts as words, in any script."""

import re
from functools import lru_cache

_WORD = re.compile(r"\w+")
_ASCII_GAPS = {code: chr(code) if _WORD.match(chr(code)) else " " for code in range(128)}
_PART = re.compile(r"[^\W_]{3,}")
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
# A number or identifier, or a capitalised word that does not open a sentence.
_PARTICULAR = re.compile(r"\b(?=\w{0,40}\d)\w{2,}|(?<=[\w,] )[A-Z](?:[a-z]\w+|[A-Z]{2,4}\b)")


def _pairs(match: re.Match[str]) -> str:
    """Overlapping pairs of characters stand in for words."""
    run = match[0]
    return f" {' '.join(run[i : i + 2] for i in range(max(1, len(run) - 1)))} "


def words(text: str) -> list[str]:
    text = text.lower().replace("\\n", " ")  # JSON spells a line break so
    if text.isascii():  # the same words, in a third of the time
        return text.translate(_ASCII_GAPS).split()
    return _WORD.findall(_UNSPACED.sub(_pairs, text))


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
