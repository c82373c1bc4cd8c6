"""A step in the words that the report shows: its tool, its arguments and its error."""

import json
import re

import msgspec

from rl_reward_pipeline.core.facts import failure
from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.scorers.kinds import step_kind

_MOST_FIELDS = 30
_AROUND = 100
_PUNCTUATION = re.compile(r'(?:\\[nrt]|[\s"{}\[\],:\\])+')
_ESCAPED_LETTERS = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def clip(text: str, width: int, keep: str = "") -> str:
    """The start and the end, where errors tend to be, and the place where `keep` stands."""
    if len(text) > width:
        tail = width // 3
        spans = [(0, width - tail), (len(text) - tail, len(text))]
        if keep and (at := text.find(keep)) >= 0:
            spans.append((max(0, at - _AROUND), at + len(keep) + _AROUND))
        pieces, shown = [], 0
        for start, end in sorted(spans):
            if start > shown:
                pieces.append(f"\n[… {start - shown:,} characters left out …]\n")
            pieces.append(text[max(start, shown) : end])
            shown = max(shown, end)
        text = "".join(pieces)
    return text if text.isprintable() else printable(text)


def passages_of(step: Step) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """What the step did and what it got back, each piece with a title."""
    did = [("Thought", step.reasoning), ("Said", step.text)]
    for call in step.calls:
        name = f"{call.name}\n" if len(step.calls) > 1 else ""
        did.append(("Action", name + arguments_of(call)))
    result = step.result
    if result and result.startswith("{") and "\\n" in result:  # a program's output, as JSON
        result = _by_lines(result)
    got = [("Result", result), ("Reply", step.reply)]
    return (
        [(title, text) for title, text in did if text],
        [(title, text) for title, text in got if text is not None],
    )


def as_shown(evidence: str, text: str) -> str | None:
    """The piece of `text` that is the evidence, which may quote arguments as the JSON they were."""
    if evidence in text:
        return evidence or None
    unescaped = _ESCAPED_LETTERS.sub(lambda found: json.loads(f'"{found[0]}"'), evidence)
    for spelling in dict.fromkeys((evidence, unescaped)):
        words = [word for word in _PUNCTUATION.split(spelling) if word]
        for kept in (words, words[1:]):  # a lone argument is shown without its name
            if kept and (found := _in_a_row(kept, text)):
                return found
    return None


def _in_a_row(words: list[str], text: str) -> str | None:
    """The first piece of `text` that is these words, with any punctuation between them."""
    first, *others = words
    start = -1
    while (start := text.find(first, start + 1)) >= 0:
        end = start + len(first)
        for word in others:
            gap = _PUNCTUATION.match(text, end)
            if not gap or not text.startswith(word, gap.end()):
                break
            end = gap.end() + len(word)
        else:
            return text[start:end]
    return None


def tool_of(step: Step) -> str:
    return step_kind(step).removeprefix("tool_call ")


def error_line(step: Step) -> str | None:
    """The line of the result that says what went wrong, if something did."""
    if step.status != "failed":
        return None
    return failure.error_line(step.reply or "" if step.result is None else step.result)


def arguments_of(call: ToolCall) -> str:
    """One argument a line, with texts unquoted, so that commands and edits read as written."""
    return _by_lines(call.arguments)


def _by_lines(text: str) -> str:
    try:
        fields = _decode_fields(text)
        values = {name: _unquoted(bytes(raw)) for name, raw in fields.items()}
    except (ValueError, RecursionError):
        return text
    if not 0 < len(values) <= _MOST_FIELDS:
        return text
    if len(values) == 1 and values.keys() <= {"command", "query"}:
        return values.popitem()[1]
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def _unquoted(value: bytes) -> str:
    return msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()
