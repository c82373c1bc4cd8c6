"""What the words in the search box ask for. `static/search.js` reads them in the same way."""

import re
from dataclasses import dataclass

OUTCOME_WORDS = {
    **dict.fromkeys(("failed", "failure", "failures"), "failure"),
    **dict.fromkeys(("succeeded", "success", "successes", "passed"), "success"),
}
_TERM = re.compile(r'["“”]([^"“”]*)["“”]?|(\S+)')


@dataclass(frozen=True, slots=True)
class Query:
    phrases: tuple[str, ...]  # in lower case; a run has to hold them all
    outcome: str | None  # an outcome's name, outside quotes, asks for such runs

    @classmethod
    def of(cls, text: str) -> "Query":
        terms = _TERM.findall(text.lower())
        phrases = (quoted or word for quoted, word in terms if word not in OUTCOME_WORDS)
        outcomes = (OUTCOME_WORDS[word] for _, word in terms if word in OUTCOME_WORDS)
        return cls(tuple(filter(str.strip, phrases)), next(outcomes, None))
