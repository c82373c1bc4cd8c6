"""The first program of a shell call, read off its opening words where those settle it.

Counting kinds of step needs nothing else, and a parse takes ten times as long or more.
"""

import re

import msgspec

from rl_reward_pipeline.core.facts import programs as known
from rl_reward_pipeline.core.facts.effects import LONGEST_PARSED, word_set
from rl_reward_pipeline.core.facts.operations import kind_and_target
from rl_reward_pipeline.core.trajectory import ToolCall

_OPENING = re.compile(
    r"(?:cd +[\w./~-]+ *(?:&&|;|\n) *)?([a-z./][\w./-]*)"
    r"""(?! +['"]?-m\b)(?= +[\w./~*'"<>|-]|\n|\Z)""",  # `python -m` runs another program
    re.ASCII,
)
_KEYWORDS = word_set(
    """if then elif else fi for select while until do done in case esac function declare typeset
    export readonly local unset unsetenv"""
)
_UNTELLING = {"", "cd", *_KEYWORDS, *known.WRAPPERS, *known.SHELLS}
_SUBSTITUTIONS = ("$(", "<(", ">(", "`")  # these run before the command that holds them


class _Arguments(msgspec.Struct):
    command: str


_DECODER = msgspec.json.Decoder(_Arguments)


def opening_program(call: ToolCall) -> str | None:
    """The first of the call's `effect.programs` that is not `cd`; None if only a parse can tell."""
    if len(call.arguments) > LONGEST_PARSED or kind_and_target(call)[0] != "bash":
        return None
    try:
        script = _DECODER.decode(call.arguments).command
    except (ValueError, RecursionError):
        return None
    found = _OPENING.match(script)
    if found is None or any(map(script.__contains__, _SUBSTITUTIONS)):
        return None
    name = found[1].rpartition("/")[2]
    return None if name in _UNTELLING else name
