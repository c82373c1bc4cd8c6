"""What to mend and how far to trust it, in the words that the page, its summary and `run` share."""

from collections.abc import Sequence

from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.diagnosis.ranking import RankedKind
from rl_reward_pipeline.evaluation.results import Evaluation, Verdict

HEADLINES = 3
ENOUGH_LABELS = 20
_FEWEST_LABELS = 10  # with fewer, "in 10" would claim more than is known

_REWARDS: dict[Verdict, str] = {
    "better": "The step rewards beat simple fixed rules on these runs.",
    "no_better": "Take the step rewards as hints: they do not clearly beat simple fixed rules.",
    "too_little_data": "There is too little data to say how good the step rewards are.",
}


def to_mend(kinds: Sequence[RankedKind]) -> list[RankedKind]:
    """The agent's commonest kinds of failure."""
    return [one for one in kinds if not one.kind.harness][:HEADLINES]


def extent(ranked: RankedKind) -> str:
    unclear = f"; the step is unclear in {ranked.unclear:,}" if ranked.unclear else ""
    return f"{counted(ranked.runs, 'run')} in {counted(ranked.tasks, 'task')}{unclear}"


def mend_lines(kinds: Sequence[RankedKind]) -> list[str]:
    own = (f"{one.kind.title}: {extent(one)}. {shorten(one.fix, 400)}" for one in to_mend(kinds))
    harness = (
        f"Not the agent's fault: {one.kind.title.lower()} in {counted(one.runs, 'run')}."
        for one in kinds
        if one.kind.harness
    )
    return [*own, *harness]


def trust_in_causes(right: int, labelled: int) -> str:
    """Of the failed runs whose cause the user has labelled, `right` were guessed at once."""
    if labelled < _FEWEST_LABELS:
        more = f"{ENOUGH_LABELS - labelled}{' more' if labelled else ''}"
        return f"Not measured on your runs yet: label the cause in {more} failed runs."
    rough = " That is rough with so few." if labelled < ENOUGH_LABELS else ""
    return (
        f"The first guess was right in about {round(10 * right / labelled)} of 10 runs "
        f"that you labelled ({right:,} of {labelled:,}).{rough}"
    )


def trust_in_rewards(evaluation: Evaluation | None) -> str:
    return _REWARDS[evaluation.verdict if evaluation else "too_little_data"]
