"""The gap between what an author meant and what the executor runs."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.sources.instructions.actions import Action

_MOST_FINDINGS = 50
_NOUNS = {
    "bash": "shell block",
    "sql": "SQL block",
    "search_replace": "edit",
    "file_write": "file write",
    "code": "code fragment",
}


def compare_views(meant: Sequence[Action], run: Sequence[Action]) -> list[str]:
    """A masked sentence for each dropped, unintended or misdirected step."""
    gaps = _gaps(meant, run)
    findings = [mask(gap) for gap in islice(gaps, _MOST_FINDINGS)]
    if more := sum(1 for _ in gaps):
        findings.append(f"And {counted(more, 'more difference')}.")
    return findings


def _gaps(meant: Sequence[Action], run: Sequence[Action]) -> Iterator[str]:
    unmatched = {action.line: action for action in run}
    order = []
    for action in meant:
        if action.kind == "prose":
            yield f'Dropped: "{action.title[:80]}" has nothing that the executor can run.'
            continue
        ran = unmatched.pop(action.line, None)
        where = f"the {_describe(action)} at line {action.line}"
        if ran is None:
            yield f"Dropped: the executor does not run {where}."
            continue
        order.append(ran.line)
        by_heredoc = ran.kind == "bash" and action.body != ran.body and "<<" in ran.body
        if (ran.kind, ran.target) != (action.kind, action.target) and not by_heredoc:
            yield f"Unintended: the executor takes {where} for the {_describe(ran)}."
        elif ran.kind == "file_write" and len(ran.body) < len(action.body.strip()):
            yield f"Cut short: the executor ends {where} at the first backticks inside it."
    for ran in unmatched.values():
        yield f"Unintended: the executor runs the {_describe(ran)} at line {ran.line}."
    if order != [action.line for action in run if action.line not in unmatched]:
        yield "Reordered: the executor applies every edit before the steps written above it."


def _describe(action: Action) -> str:
    noun = _NOUNS[action.kind]
    return f"{noun} for {action.target}" if action.target else noun
