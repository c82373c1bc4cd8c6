"""Where credentials lie in a text.

Every pattern starts with a literal and is tried only if a sign of it is present, and every
repeat is bounded or consumes what it reads, so the time is linear in the length of the text.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from rl_reward_pipeline.core.credentials.assignments import NAME_SIGNS, Span, assigned_secrets
from rl_reward_pipeline.core.credentials.cues import Cue, cue
from rl_reward_pipeline.core.credentials.places import PLACE_SIGNS, placed_secrets
from rl_reward_pipeline.core.credentials.providers import may_hold_token, provider_tokens

# A terminal's colours, as they are sent or as a program would spell them.
_COLOUR = re.compile(r"((?:\x1b|\\{1,4}(?:x1[bB]|u001[bB]|033|e))(?:\[[\d;:]{0,32}[mK]|\(B))")
_has_spelled_colour = cue(r"\\(?:x1[bB]|u001[bB]|033|e)[\[(]")


def _in_any_case(*signs: str) -> Cue:
    """The last two are the letters beyond ASCII whose lower case is within it."""
    return cue(*(f"(?i:{sign})" for sign in signs), "İ", "\N{KELVIN SIGN}")


# Tokens' signs stay apart: with them, the engine's table of states outgrows its cache.
_has_name_or_place = _in_any_case(*NAME_SIGNS, *PLACE_SIGNS)
_has_place = _in_any_case(*PLACE_SIGNS)


def find_credentials(text: str) -> list[Span]:
    """The spans to hide, in no order. They may overlap. The text holds no lone surrogate."""
    coloured = "\x1b" in text or ("\\" in text and "[" in text and _has_spelled_colour(text))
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
    spans = list(provider_tokens(text)) if may_hold_token(text) else []
    if _has_name_or_place(text):
        folded = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
        spans += assigned_secrets(text, folded)
        spans += placed_secrets(text, folded) if _has_place(text) else ()
    return spans and [(start, end) for start, end in spans if start < end]
