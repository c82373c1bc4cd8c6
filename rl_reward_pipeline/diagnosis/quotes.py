"""Evidence: a piece of a step, letter for letter as the masked run holds it."""

import json
import re
from collections.abc import Sequence

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.trajectory import ToolCall, Trajectory

_WIDTH = 200
_COMMAND = '{"command": "'
_LINE_BREAK = re.compile(r"\n|\\n")  # a call's arguments are JSON, which spells it out


def quote(step: StepFacts, sought: str = "") -> str:
    """The line that holds `sought`, or else how the step's call or message begins."""
    logged = step.logged
    arguments = [call.arguments for call in logged.calls]
    if named := [call for call in logged.calls if call.name == sought]:
        return _call(named[0])
    results = [call.result or "" for call in logged.calls]
    results += [reply.content for reply in logged.replies] or [step.result or ""]
    texts = [*arguments, logged.text, logged.reasoning, *results]
    for spelling in (sought, json.dumps(sought)[1:-1], sought.lower()) if sought else ():
        for text in texts:
            if (start := text.find(spelling)) >= 0:
                return line_around(text, start, start + len(spelling))
    for text in texts if sought else ():
        if found := re.search(re.escape(sought[:_WIDTH]), text, re.IGNORECASE):
            return line_around(text, *found.span())
    if logged.calls:
        return _call(logged.calls[0])
    return next((text.strip() for text in texts if text.strip()), "")[:_WIDTH]


def last_words(run: Trajectory, steps: Sequence[StepFacts]) -> str:
    """For a step that holds no text: the last that came before it, which may be the request."""
    said = (quote(step) for step in reversed(steps))
    return next(filter(None, said), run.prompt.strip()[:_WIDTH])


def _call(call: ToolCall) -> str:
    return call.arguments[:_WIDTH] if call.arguments.strip("{} ") else call.name


def line_around(text: str, start: int, end: int) -> str:
    end = min(end, start + _WIDTH)
    room = (_WIDTH - (end - start)) // 2
    before = _LINE_BREAK.split(text[max(0, start - room) : start])[-1]
    after = _LINE_BREAK.split(text[end : end + room])[0]
    line = f"{before}{text[start:end]}{after}".strip()
    return line.removeprefix(_COMMAND).removesuffix('"}') if text.startswith(_COMMAND) else line
