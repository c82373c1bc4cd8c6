"""Finding a model's quotation in the run, however it was quoted."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.diagnosis.asking.passages import DISARMED

# A character, or the escape that stands for one in a call's JSON.
_UNIT = re.compile(r"\\+ud[89ab]\w\w\\+ud\w{3}|\\+u[0-9a-f]{4}|\\+(?-i:[nrt])|.", re.I | re.DOTALL)
_DECORATION = "\"'`*\\"
_PLAIN = {shown: logged for logged, shown in DISARMED.items()}
_BREAKS = re.compile(r"\[?(?:\.{3,}|…)\]?|⟦[^⟧]*⟧|\n")
_SHORT = 8  # one word with fewer characters must stand as a whole word
_LONGEST = 2000


def find_evidence(quotation: str, run: Trajectory, step: int) -> str | None:
    """The run's own text for it. White space, quotation marks, escapes and case may differ.

    Of a quotation in several pieces every one must be there, and the longest is returned.
    """
    texts = list(_texts(run, step))
    quotation = quotation[:_LONGEST].strip()
    if whole := _find(quotation, texts):
        return whole
    pieces = (piece.strip(" \t.,;:") for piece in _BREAKS.split(quotation))
    found = []
    for piece in filter(_says_something, pieces):
        if (text := _find(piece, texts)) is None:
            return None
        found.append(text)
    return max(found, key=len, default=None)


def _find(quotation: str, texts: Sequence[str]) -> str | None:
    if not _says_something(quotation):
        return None
    wanted = _folded(quotation)
    if len(wanted) < _SHORT and len(quotation.split()) == 1:
        bare = re.escape(quotation.strip(_DECORATION + "“”"))
        matches = (re.search(rf"(?<!\w){bare}(?!\w)", text, re.ASCII) for text in texts)
        return next((match[0] for match in matches if match), None)
    if any(quotation in text for text in texts):
        return quotation
    for text in texts:
        if (start := _folded(text).find(wanted)) >= 0:
            spans = [unit.span() for unit in _UNIT.finditer(text) for _ in _fold(unit[0])]
            return text[spans[start][0] : spans[start + len(wanted) - 1][1]]
    return None


def _says_something(text: str) -> bool:
    return any(character.isalnum() for character in _folded(text))


@lru_cache(maxsize=256)
def _folded(text: str) -> str:
    return "".join(map(_fold, _UNIT.findall(text)))


@lru_cache(maxsize=8192)
def _fold(unit: str) -> str:
    if len(unit) > 1:
        try:
            unit = json.loads('"' + re.sub(r"\\+", r"\\", unit) + '"')
        except ValueError:
            return unit.replace("\\", "")
    return "".join(
        "-" if unicodedata.category(character) == "Pd" else character
        for character in unicodedata.normalize("NFKD", _PLAIN.get(unit, unit)).casefold()
        if not character.isspace()
        and character not in _DECORATION
        and unicodedata.category(character) not in ("Pi", "Pf", "Cf", "Cc")
    )


def _texts(run: Trajectory, first: int) -> Iterator[str]:
    """All that the run holds, beginning with one step."""
    for step in (run.steps[first], *run.steps[:first], *run.steps[first + 1 :]):
        yield from _texts_of(step)
    yield from (message.content for message in run.context)
    yield run.error or ""
    # A quotation of a call may begin with its tool's name.
    yield from (f"{call.name} {call.arguments}" for step in run.steps for call in step.calls)


def _texts_of(step: Step) -> Iterator[str]:
    yield from (step.text, step.reasoning)
    for call in step.calls:
        yield from (call.arguments, call.result or "")
    yield from (reply.content for reply in step.replies)
