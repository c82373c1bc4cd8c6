"""Where credentials lie in a text.

Every pattern starts with a literal and is tried only if that literal is present, and every
repeat is bounded or consumes what it reads, so the time is linear in the length of the text.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from pydantic_core import SchemaValidator, core_schema

from rl_reward_pipeline.core.credentials.assignments import NAME_CUES, Span, assigned_secrets
from rl_reward_pipeline.core.credentials.places import PLACE_CUES, placed_secrets
from rl_reward_pipeline.core.credentials.providers import SHORTEST_TOKEN, provider_tokens

# A terminal's colours, as they are sent or as a program would spell them.
_COLOUR = re.compile(r"((?:\x1b|\\{1,4}(?:x1[bB]|u001[bB]|033|e))(?:\[[\d;:]{0,32}[mK]|\(B))")
# Most texts hold no cue at all. Pydantic's regex engine sees that in one pass; Python's cannot.
_CUES = [
    *NAME_CUES,
    *(cue.replace("(", r"\(") for cue in PLACE_CUES),
    rf"[\w.-]{{{SHORTEST_TOKEN}}}",
]
_has_cue = SchemaValidator(
    core_schema.str_schema(pattern=f"(?i-u){'|'.join(_CUES)}")
).isinstance_python


def find_credentials(text: str) -> list[Span]:
    """The spans to hide, in no order. They may overlap. The text holds no lone surrogate."""
    coloured = "\x1b" in text or ("\\" in text and "[" in text)
    if not coloured or len(pieces := _COLOUR.split(text)) == 1:
        return _in_plain_text(text)
    # Colours may cut a name or a value anywhere, so the text is read as it is seen.
    seen, colours = pieces[::2], pieces[1::2]
    places = list(accumulate(map(len, seen[:-1])))
    shifts = [0, *accumulate(map(len, colours))]
    return [
        (start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)])
        for start, end in _in_plain_text("".join(seen))
    ]


def _in_plain_text(text: str) -> list[Span]:
    if not _has_cue(text):
        return []
    folded = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    spans = [*assigned_secrets(text, folded), *placed_secrets(text, folded), *provider_tokens(text)]
    return [(start, end) for start, end in spans if start < end]
