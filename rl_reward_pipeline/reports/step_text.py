"""A step in the words that the report shows: its tool, its arguments and its error."""

import msgspec

from rl_reward_pipeline.core.facts import failure
from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.scorers.kinds import step_kind

_MOST_FIELDS = 30
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def clip(text: str, width: int) -> str:
    """The start and the end, where errors tend to be."""
    if len(text) > width:
        tail = width // 3
        gap = f"\n[… {len(text) - width:,} characters left out …]\n"
        text = f"{text[: width - tail]}{gap}{text[-tail:]}"
    return text if text.isprintable() else printable(text)


def tool_of(step: Step) -> str:
    return step_kind(step).removeprefix("tool_call ")


def error_line(step: Step) -> str | None:
    """The line of the result that says what went wrong, if something did."""
    if step.status != "failed":
        return None
    return failure.error_line(step.reply or "" if step.result is None else step.result)


def arguments_of(call: ToolCall) -> str:
    """One argument a line, with texts unquoted, so that commands and edits read as written."""
    try:
        fields = _decode_fields(call.arguments)
        values = {name: _unquoted(bytes(raw)) for name, raw in fields.items()}
    except (ValueError, RecursionError):
        return call.arguments
    if not 0 < len(values) <= _MOST_FIELDS:
        return call.arguments
    if len(values) == 1 and values.keys() <= {"command", "query"}:
        return values.popitem()[1]
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def _unquoted(value: bytes) -> str:
    return msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()
