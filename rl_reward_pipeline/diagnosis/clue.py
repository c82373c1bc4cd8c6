"""One thing that points to a step of a failed run, or away from it."""

import msgspec

CLUES = (
    "product",
    "first_product",
    "origin",
    "departs",
    "first_departure",
    "first_error",
    "length",
    "late",
    "harmless",
    "bystander",
    "briefing",
)
LEARNED = "learned"  # from the user's labels; its strength is in log-odds


class Clue(msgspec.Struct, frozen=True):
    at: int
    name: str
    strength: float = 1.0
    phrase: str = ""  # what the step did, in the past tense; empty if there is nothing to say
    shown_by: str = ""  # text of the step that bears the phrase out
    suggests: str = ""  # a kind of failure
