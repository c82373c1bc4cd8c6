"""Following what a run ended with back to the step where it entered, and forward again."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from rl_reward_pipeline.core.facts.failure import was_not_run
from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.core.patterns import Hinted, name_test
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import distinct_words, words
from rl_reward_pipeline.diagnosis.products import Draft, file_name

_CLOSING_STEPS = 3
_MOST_VALUES = 30  # each is sought in the whole run
_SHORT_ANSWER = 60
_BARE_WORDS = 4
_SHORT_LINE = 12  # a brace or an import could have come from anywhere
_LONG_LINE = 200
_SAME_INTENT = 0.4  # of their words that two calls share, if one is another try at the other
_SAME_CHANGE = 0.7  # two changes to one file share many words anyway
_SOON = 5  # steps

_is_answering_tool = name_test(r"answer|^(?:submit|finish|done|terminate)")
_ENDINGS = ("success", "failure", "completed", "done", "true", "false")
_STATED = re.compile(
    r"(?:<answer>|\\boxed\{|final_answer\((?:answer ?= ?)?(?=[\"'\d])"
    r"|\banswer(?: is\b|\W{0,3}:)|\bfinal answer\W{0,2}\n)\W{0,20}([^\n<]+)",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"\b(?:I|we|done|complete|completed|finished|terminate|sorry|unable|unknown|not|sent)\b|\?$",
    re.IGNORECASE,
)
_FINISHED = Hinted(r"\bfinish\[([^\]\n]+)\]", re.IGNORECASE, hints="finish[")  # as in ReAct
# A number or identifier, or capitalised words that do not open a sentence.
_VALUE = re.compile(
    r"\b(?=[^\W\d]{0,40}+\d)\w+(?:[.,:]\d+)*"
    r"|(?:(?<=[\w,:*\"'] )|(?<=[*\"(]))[A-Z][a-zA-Z]{2,}\b(?: [A-Z][a-z]+\b){0,3}(?:-\w+){0,3}"
    r"(?!\*{0,2}:)"
)
# Headings and labels, and a last word that tells the harness to stop.
_NO_CLAIM = re.compile(r"^#{1,6} .*|\*\*[^*\n]{1,60}:\*\*|\b[A-Z]{6,}\W{0,9}\Z", re.MULTILINE)
_JOINED = re.compile(r"[a-z\d]+")
_LIST_BREAK = re.compile(r"[;\u3001\uff0c]|,(?!\d{3}\b)| and ")


class Source(NamedTuple):
    """Where one value of the answer came from."""

    value: str
    written_at: int
    shown_at: int | None  # the step whose result held it before the agent wrote it


class Answer(NamedTuple):
    at: int
    stated: bool  # marked as the answer, rather than just the last thing said
    sources: list[Source]  # of its names and numbers, less those that the prompt gave


def own_text(step: StepFacts) -> str:
    logged = step.logged
    values = step.call.values if step.call and logged.calls else ()
    return "\n".join(filter(None, (logged.reasoning, logged.text, *values)))


def stated_answer(steps: Sequence[StepFacts], written: Sequence[str]) -> tuple[int, str] | None:
    """The position and text of what one of the last steps marks as the answer."""
    for at in _closing(steps):
        if text := _stated(steps[at], written[at]):
            return at, text
    return None


def bare_answer(steps: Sequence[StepFacts]) -> tuple[int, str] | None:
    """A last message of a few words, which after a search is the answer though not marked so."""
    text = steps[-1].logged.text.strip()
    short = 0 < len(text) < _SHORT_ANSWER and len(text.split()) <= _BARE_WORDS
    answers = short and not steps[-1].call and not _NO_ANSWER.search(text)
    return (len(steps) - 1, text) if answers else None


def final_answer(
    steps: Sequence[StepFacts],
    written: Sequence[str],
    stated: tuple[int, str] | None,
    run: Trajectory,
) -> Answer | None:
    """What the run ended with, traced back. Closing messages with nothing to trace are passed."""
    closing = [at for at in _closing(steps) if not signs_off(steps[at])]
    if not stated and (not closing or steps[closing[0]].call):
        return None
    texts = _Texts(run, steps, written)
    if stated:
        return Answer(stated[0], True, texts.sources_of_stated(*stated))
    for at in closing:
        if steps[at].call:
            break
        if sources := texts.sources(texts.particular(steps[at].action), at):
            return Answer(at, False, sources)
    return None


def signs_off(step: StepFacts) -> bool:
    """Whether the step only calls a tool that ends the run, and hands in no answer with it."""
    if step.call is None or not _is_answering_tool(step.call.tool):
        return False
    return all(value.lower() in _ENDINGS for value in step.call.values)


def values_in(text: str) -> list[str]:
    """The names, numbers and identifiers: words that have to come from somewhere."""
    return [value for value in dict.fromkeys(_VALUE.findall(text)) if len(value) > 1]


class _Texts:
    """A run's texts, in which to seek the values of its answer."""

    def __init__(self, run: Trajectory, steps: Sequence[StepFacts], written: Sequence[str]) -> None:
        names = sorted({step.logged.agent or "" for step in steps})
        names += [name.replace("_", " ") for name in names]
        given = "\n".join([*(message.content for message in run.context), *names])
        self._as_written = "\n".join([given, *written])
        self._given = [given.lower()]
        self._wrote = [text.lower() for text in written]
        self._read = [f"{step.result or ''}\n{step.reply}".lower() for step in steps]

    def particular(self, text: str) -> list[str]:
        """A word that the run also writes in lower case is a heading's, and no name."""
        return [
            value
            for value in values_in(_NO_CLAIM.sub("", text))[: 2 * _MOST_VALUES]
            if not value.replace(" ", "").isalpha()
            or not all(f" {word} " in self._as_written for word in value.lower().split())
        ]

    def sources_of_stated(self, at: int, text: str) -> list[Source]:
        """A short answer is sought item by item. Where that finds nothing, its names are."""
        listed = _LIST_BREAK.split(text) if len(text) < _SHORT_ANSWER else []
        items = self.sources([item.strip(" .*`'\")}") for item in listed], at)
        if any(item.written_at < at or item.shown_at is not None for item in items):
            return items
        return self.sources(self.particular(f"is {clip(text)}"), at) or items

    def sources(self, values: Sequence[str], last: int) -> list[Source]:
        sources = []
        for value in list(dict.fromkeys(filter(None, values)))[:_MOST_VALUES]:
            spellings = _spellings(value)
            if len(value) > 1 and _first_holding(self._given, spellings) is None:
                first = _first_holding(self._wrote[:last], spellings)
                at = last if first is None else first
                sources.append(Source(value, at, _first_holding(self._read[:at], spellings)))
        return sources


def surviving_lines(drafts: Sequence[Draft]) -> dict[str, Draft]:
    """The lines of each file's last whole version and of the edits since, with their drafts."""
    files: dict[str, dict[str, Draft]] = {}
    for draft in drafts:
        if draft.content:
            kept = files.setdefault(file_name(draft.name), {})
            if draft.mode == "whole":
                kept.clear()
            kept.update((line, draft) for line in lines_of(draft.content) if line not in kept)
    return {line: draft for kept in files.values() for line, draft in kept.items()}


def lines_of(text: str) -> list[str]:
    """A very long line is JSON that holds a file, with its line breaks spelled out."""
    lines = text.split("\n")
    if "\\n" in text:
        parts = (line.split("\\n") if len(line) > _LONG_LINE else [line] for line in lines)
        lines = [line for part in parts for line in part]
    return [line for line in map(str.strip, lines) if len(line) > _SHORT_LINE]


def repaired(steps: Sequence[StepFacts], at: int) -> bool:
    """Whether the step failed, and a like call soon got past the error."""
    step, soon = steps[at], steps[at + 1 : at + 1 + _SOON]
    if not step.failed or not (sound := [one for one in soon if one.call and not one.failed]):
        return False
    # Where it was not run, only its form was wrong.
    return was_not_run(step.result or "") or any(_mends(step, later) for later in sound)


def built_on(steps: Sequence[StepFacts], cause: int) -> set[int]:
    """The `step_index` of the cause and of later steps that use what it wrote or brought in."""
    at = next(at for at, step in enumerate(steps) if step.index == cause)
    brought = values_in(clip(f"{steps[at].action} {steps[at].result or ''}"))
    tainted = {word for value in brought for word in words(value) if len(word) > 3}
    for step in takewhile(lambda _: tainted, steps[:at]):
        tainted.difference_update(words(f"{step.action} {step.result}"))
    found = set()
    for step in steps[at:]:
        if step.index == cause or (tainted and not tainted.isdisjoint(words(own_text(step)))):
            found.add(step.index)
            # Without its ending, since a program is also run or imported by that name.
            names = (file_name(write.path).partition(".")[0] for write in step.writes)
            tainted.update(max(words(name), key=len) for name in names if words(name))
    return found


def _closing(steps: Sequence[StepFacts]) -> range:
    return range(len(steps) - 1, max(-1, len(steps) - 1 - _CLOSING_STEPS), -1)


def _stated(step: StepFacts, written: str) -> str:
    if step.call and _is_answering_tool(step.call.tool) and not signs_off(step):
        return " ".join(step.call.values)
    if finished := _FINISHED.search(written[-_LONG_LINE:]):
        return finished[1]
    if step.changes or not ("nswer" in written or "NSWER" in written or "boxed" in written):
        return ""
    said = written if "final_answer(" in written else step.logged.text
    found = _STATED.findall(said)
    if not found and "final_answer(" in written:  # of a variable, whose value comes back
        return step.result or ""
    return found[-1].strip() if found else ""


def _spellings(value: str) -> set[str]:
    plain = value.lower().replace(",", "")
    grouped = f"{int(plain):,}" if plain.isdecimal() and len(plain) < 20 else plain
    return {value.lower(), plain, grouped}


def _first_holding(texts: Sequence[str], spellings: set[str]) -> int | None:
    for at, text in enumerate(texts):
        for spelling in spellings:
            if spelling in text and _stands_alone(spelling, text):
                return at
    return None


def _stands_alone(word: str, text: str) -> bool:
    """Only Latin letters and digits join a word, so that this holds for unspaced scripts too."""
    start = text.find(word)
    while start >= 0:
        before = start and _JOINED.match(text, start - 1, start)
        if not before and not _JOINED.match(text, end := start + len(word), end + 1):
            return True
        rest = _JOINED.match(text, start)
        start = text.find(word, (rest.end() if rest else start) + 1)
    return False


def _mends(failed: StepFacts, later: StepFacts) -> bool:
    # A refused change to a record that goes through with other values may be worse for it.
    if later.changes and later.structured:
        return False
    if failed.changes and not later.changes:
        return False
    tried, retried = set(distinct_words(failed.action)), distinct_words(later.action)
    shared = len(tried.intersection(retried))
    least = _SAME_CHANGE if failed.changes else _SAME_INTENT
    return shared > least * (len(tried) + len(retried) - shared)
