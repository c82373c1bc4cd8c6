"""How a run ended: whose fault an error was, and which of several scores is the outcome."""

import re

from rl_reward_pipeline.sources.draft import Draft, other_outcome
from rl_reward_pipeline.sources.values import Fields

# The agent used up what it was given. That is its own failure, though the harness reports it.
_OWN_LIMIT = re.compile(
    r"context.?(?:length|window)|(?:prompt|input) is too long|overlong|max(?:imum)?.?"
    r"(?:iteration|turn|step|token|budget)|recursion.?(?:limit|error)|stuck|tool.?(?:parse|call)"
    r"|malformed.function",
    re.IGNORECASE,
)
_VERDICT = re.compile(r"succe|correct|pass|reward|resolved|solved|accura|outcome", re.IGNORECASE)
_NO_VERDICT = re.compile(r"toxic|hallucin|bias|harm|latency|cost|token|length", re.IGNORECASE)


def is_harness_fault(error: str | None) -> bool:
    return error is not None and not _OWN_LIMIT.search(error[:2000])


def take_outcome(
    draft: Draft, scores: Fields, wanted: str | None, *, lone_counts: bool = False
) -> None:
    """Tracers keep any measure as a score, so only one that is named like a verdict counts."""
    verdicts = [name for name in scores if _VERDICT.search(name)]
    if wanted:
        verdicts = [wanted] if wanted in scores else []
    elif lone_counts and not verdicts:
        verdicts = [name for name in scores if not _NO_VERDICT.search(name)]
    for name, value in scores.items():
        if verdicts == [name]:
            draft.outcome, draft.outcome_field = value, f"the score {name}".strip()
        else:
            note_unused(draft, name)


def note_unused(draft: Draft, score: str) -> None:
    draft.transcript.passed_over[f"values of the score {other_outcome(score)}"] += 1
