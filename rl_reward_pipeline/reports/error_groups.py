"""Errors grouped by what they say, whichever tool gave them and whatever they name."""

import re
from collections import Counter
from dataclasses import dataclass

from rl_reward_pipeline.core.plain_text import shorten

_WORDS = 10  # an error's tail is mostly particulars
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\])"""
_CODE_OR_PATH = r"[\w./~\\#$%-]*(?:\d|[/\\]|\w[._]\w)[\w./\\%-]*"
_PARTICULARS = re.compile(f"{_QUOTED}|{_CODE_OR_PATH}", re.ASCII)
_ASIDE = re.compile(r" ?\([^()]*…[^()]*\)")
_GAPS = re.compile(r"…(?:(?:[\s,]*| of )…)+")
_MODULE = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z]\w*(?:Error|Exception)\b)")
_SENTENCE = re.compile(r"\w [^\W\d]|[^\x00-\u2e7f]{3}")  # two words, or a script without spaces


def gist(error: str) -> str:
    """`cp: cannot stat 'a': No such file` and `cat: b: No such file` have the same.

    Programs put their name and the place first, and sometimes the culprit last.
    """
    general = _ASIDE.sub("", _PARTICULARS.sub("…", _MODULE.sub("", shorten(error, 240))))
    clauses = [clause.strip(" …:.") for clause in _GAPS.sub("…", general).split(": ")]
    telling = [one for one in clauses if one and one.lower() != "error"] or clauses
    said = next(filter(_SENTENCE.search, reversed(telling)), None) or max(telling, key=len)
    words = said.split() or ["an", "error"]
    text = " ".join(words[:_WORDS]) + (" …" if words[_WORDS:] else "")
    return text[0].upper() + text[1:]


@dataclass(frozen=True, slots=True)
class Errors:
    """Of the latest runs, the gist of the error that the weakest step of each ended in."""

    by_run: dict[str, str]
    by_outcome: dict[str, Counter[str]]
    are_partial: bool  # there are older runs

    def ranked(self, label: str) -> list[tuple[str, int]]:
        """Each error of the runs with this outcome, with its count."""
        counts = self.by_outcome.get(label, Counter())
        return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
