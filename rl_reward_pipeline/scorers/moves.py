"""What the rule-based scorers read in a step: what was tried, and what came of it."""

import re
from dataclasses import dataclass

import msgspec

from rl_reward_pipeline.trajectory import Step, ToolCall, Trajectory

NOT_REACHED = "the run ended before this step"

_ERROR = re.compile(
    r"\berror\b|exception\b|traceback|no such file|not found|permission denied|\binvalid\b|"
    r"\bfailed\b|\bcannot\b|doesn't exist|timed out",
    re.IGNORECASE,
)
_WRITING_VERBS = frozenset(
    re.findall(
        r"\w+",
        "create update delete remove insert write edit set add send book cancel modify replace "
        "put post submit apply move copy drop alter",
    )
)


@dataclass(frozen=True, slots=True)
class Move:
    """A step that was reached."""

    index: int
    action: str
    call: str
    result: str | None
    error: bool
    writes: bool

    @property
    def empty(self) -> bool:
        return not self.writes and self.result in ("", "[]", "{}", "null", "None")


def clip(text: str) -> str:
    return text if len(text) <= 2000 else f"{text[:1000]} {text[-1000:]}"


def _leaves(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [leaf for item in value for leaf in _leaves(item)]
    return [str(value)]


def _call_text(call: ToolCall) -> str:
    try:
        return " ".join([call.name, *_leaves(msgspec.json.decode(call.arguments))])
    except (msgspec.DecodeError, RecursionError):
        return f"{call.name} {call.arguments}"


def _move(index: int, step: Step) -> Move:
    call = " ".join(map(_call_text, step.calls))
    names = " ".join(call.name for call in step.calls)
    verbs = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", names)}
    result = None if step.result is None else step.result.strip()
    error = step.status == "failed" or bool(_ERROR.search((result or "")[:200]))
    writes = bool(verbs & _WRITING_VERBS)
    return Move(index, clip(f"{step.text} {call}"), call or step.text, result, error, writes)


def moves_of(run: Trajectory) -> list[Move]:
    return [_move(i, step) for i, step in enumerate(run.steps) if step.status != "not_reached"]
