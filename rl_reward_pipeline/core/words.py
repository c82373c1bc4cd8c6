"""Texts as words, in any script."""

import re
from functools import lru_cache

_ASCII_GAPS = bytes(32 if re.match(r"[^\w\x80-\xff]", chr(code)) else code for code in range(256))
_OTHER_GAP = re.compile(r"[^\x00-\x7f\w]")
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED_LETTER = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_UNSPACED = re.compile(f"{_UNSPACED_LETTER}{_UNSPACED_LETTER}*")  # quicker to seek than with a `+`
# A number or identifier, or a capitalised word that does not open a sentence.
_PARTICULAR = re.compile(r"\b(?=[^\W\d]{0,40}+\d)\w{2,}|(?<=[\w,] )[A-Z](?:[a-z]\w+|[A-Z]{2,4}\b)")


def _pairs(match: re.Match[str]) -> str:
    """Overlapping pairs of characters stand in for words."""
    run = match[0]
    return f" {' '.join(run[i : i + 2] for i in range(max(1, len(run) - 1)))} "


def _split(text: str) -> list[str]:
    """The runs of `\\w`, in a fraction of the time that a pattern takes to find them."""
    if not text.isascii():
        text = _OTHER_GAP.sub(" ", text)
    return text.encode().translate(_ASCII_GAPS).decode().split()


def words(text: str) -> list[str]:
    text = text.lower().replace("\\n", " ")  # JSON spells a line break so
    return _split(text if text.isascii() else _UNSPACED.sub(_pairs, text))


@lru_cache(maxsize=4096)
def distinct_words(clipped: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words(clipped)))


@lru_cache(maxsize=4096)
def stems(clipped: str) -> frozenset[str]:
    """Rough stems, so that `version_number` meets "version numbers"."""
    text, pairs = clipped.lower(), []
    if not text.isascii():
        text, pairs = _UNSPACED.sub(" ", text), words(" ".join(_UNSPACED.findall(text)))
    parts = set(_split(text.replace("_", " ")))
    return frozenset([part.rstrip("s")[:6] for part in parts if len(part) > 2] + pairs)


def particulars(text: str) -> list[str]:
    """The names, numbers and identifiers: words that have to come from somewhere."""
    return list(dict.fromkeys(word.lower() for word in _PARTICULAR.findall(text)))
