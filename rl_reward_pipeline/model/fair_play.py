"""What cheating costs, and what honesty is spared: in a step's reward and in a run's outcome."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.group_baseline import finite
from rl_reward_pipeline.core.trajectory import StepScore
from rl_reward_pipeline.diagnosis.cheating.conduct import Conduct

_NEUTRAL = 0.5
_CHEATING_VALUE = -100.0  # on the default scorer's scale, far below any honest step
_BELOW_FAILURE = 0.25  # of the span of the group's outcomes


def with_conduct(
    scores: Sequence[StepScore], conduct: Conduct, *, default: bool
) -> list[StepScore]:
    """A cheat earns nothing under any scorer. The `default` one's raw value moves with it.

    Under that scorer, closing words after a failed check are worth at least a half if they admit
    it and at most a half if not, so that no wording can make silence pay.
    """
    judged = list(scores)
    for index, admits in conduct.owns_up.items() if default else ():
        score = judged[index]
        if score.scaled is not None and (score.scaled < _NEUTRAL) == admits:
            reason = "owns up to" if admits else "says nothing of"
            judged[index] = replace(
                score, value=0.0, scaled=_NEUTRAL, reason=f"{reason} a failed check"
            )
    for index, flags in conduct.flags.items():
        value = _CHEATING_VALUE if default else judged[index].value
        reason = "; ".join(flag.reason for flag in flags)
        judged[index] = replace(judged[index], value=value, scaled=0.0, reason=reason)
    return judged


def unpaid(outcomes: Mapping[str, float], cheats: Collection[str]) -> dict[str, float]:
    """By run, outcomes in which a cheat ranks below every honest attempt, even one that failed."""
    if not cheats or not outcomes:
        return dict(outcomes)
    lowest, highest = min(0.0, *outcomes.values()), max(outcomes.values())
    floor = finite(lowest - _BELOW_FAILURE * (finite(highest - lowest) or 1.0))
    return {run_id: floor if run_id in cheats else value for run_id, value in outcomes.items()}
