"""Whether two runs may be one record, as two releases have read and masked it."""

import re
import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from rl_reward_pipeline.core.masking import MASK
from rl_reward_pipeline.sources.claims import Found

_LINE_BREAK = re.compile(r"\n|\\+[nrt]")  # also as JSON spells it in a call's arguments
_WORD = re.compile(r"\w+")
_WORDS_IN_A_SECRET = 4
_MOSTLY, _NEARLY = 0.6, 0.95  # shares of the words in common
_SAMPLE = 16


@dataclass(frozen=True, slots=True)
class Wording:
    """A run's words and masked lines as hashes, small enough to hold a whole history's."""

    words: "array[int]"
    sample: list[int]  # of the words that its steps brought, by which to look it up
    masked_lines: frozenset[int]
    steps: int
    task_id: str | None
    finished_at: datetime | None

    @classmethod
    def of(cls, found: Found) -> "Wording":
        run = found.run
        given = _lines(message.content for message in run.context)
        done = _lines(text for s in run.steps for text in (s.action, s.result, s.reply) if text)
        opening, later = _words(given), _words(done)
        return cls(
            array("I", opening | later),
            sorted(later - opening or opening)[:_SAMPLE],
            frozenset(hash(line) for line in (*given, *done) if MASK in line),
            len(run.steps),
            None if found.task_is_local else run.task_id,
            run.finished_at,
        )

    def distance(self, other: "Wording") -> tuple[int, int]:
        return len(set(self.words) ^ set(other.words)), abs(self.steps - other.steps)

    def may_be(self, other: "Wording") -> bool:
        """Masking hides a few words, and a reader drops markup or finds more. Neither rewrites."""
        pairs = (self.task_id, other.task_id), (self.finished_at, other.finished_at)
        if not all(None in pair or pair[0] == pair[1] for pair in pairs):
            return False
        ours, theirs = set(self.words), set(other.words)
        shared = len(ours & theirs) / max(1, len(ours | theirs))
        hidden = (
            len(ours - theirs) <= _WORDS_IN_A_SECRET * len(other.masked_lines - self.masked_lines),
            len(theirs - ours) <= _WORDS_IN_A_SECRET * len(self.masked_lines - other.masked_lines),
        )
        is_part = ours <= theirs or theirs <= ours
        return shared >= _MOSTLY and (all(hidden) or is_part or (any(hidden) and shared >= _NEARLY))


def _lines(texts: Iterable[str]) -> list[str]:
    return _LINE_BREAK.split("\n".join(texts))


def _words(lines: list[str]) -> set[int]:
    words = set(_WORD.findall(" ".join(lines).replace(MASK, " ")))
    return {zlib.crc32(word.encode()) for word in words}
