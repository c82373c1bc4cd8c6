"""A step in the words that the report shows: its tool, its arguments and its error."""

import msgspec

from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.kinds import step_kind

_READ = 2000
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
    result = step.result if step.result is not None or step.status != "failed" else step.reply
    result = (result or "").strip()
    if step.status != "failed" and not cues.is_error(result):
        return None
    lines = [line.strip() for line in _unwrapped(result).splitlines() if line.strip()]
    if any(line.startswith("Traceback") for line in lines):
        lines.reverse()
    return next((line for line in lines if cues.is_error(line)), lines[0] if lines else None)


def _unwrapped(result: str) -> str:
    """The start and end of a result; of a JSON object, its texts."""
    try:
        fields = msgspec.json.decode(result, type=dict[str, object])
        result = "\n".join(value for value in fields.values() if isinstance(value, str)) or result
    except (ValueError, RecursionError):
        pass
    return result if len(result) <= 2 * _READ else f"{result[:_READ]}\n{result[-_READ:]}"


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
