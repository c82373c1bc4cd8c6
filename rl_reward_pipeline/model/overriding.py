"""A language model's diagnosis in place of the signals', in a run that is already scored."""

from dataclasses import replace
from math import fsum

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.diagnosis.tracing import built_on

_LEAST_CHANCE = 0.01
_BELOW = 0.99  # no other step may tie with the one that was named


def overridden(scored: ScoredRun, diagnosis: Diagnosis) -> ScoredRun:
    """Blame, its reasons and the retry advice change."""
    if diagnosis.step is None:
        return scored
    reached = facts_of(scored.trajectory)
    blames = _blames(diagnosis, [step.index for step in reached])
    why = blame_reason(diagnosis)
    reasons = {one.step: f"{diagnosis.by} also suspects this step" for one in diagnosis.candidates}
    reasons[diagnosis.step] = why
    doubtful = set(built_on(reached, diagnosis.step))
    rows = tuple(
        replace(
            row,
            blame=blames.get(index, 0.0),
            blame_reason=reasons.get(index),
            retry="verify_first" if row.retry == "skip" and index in doubtful else row.retry,
        )
        for index, row in enumerate(scored.rows)
    )
    return replace(scored, rows=rows, blame_reason=why, diagnosis=diagnosis)


def blame_reason(diagnosis: Diagnosis) -> str:
    return f"{diagnosis.by}: {diagnosis.cause}"


def _blames(diagnosis: Diagnosis, steps: list[int]) -> dict[int, float]:
    """The candidates' chances, and what they leave spread evenly over the other steps."""
    named = {one.step: one.chance for one in diagnosis.candidates}
    even = max(0.0, 1 - fsum(named.values())) / max(1, len(steps) - len(named))
    top = max(diagnosis.confidence, _LEAST_CHANCE)
    chances = {
        step: top if step == diagnosis.step else min(named.get(step, even), top * _BELOW)
        for step in steps
    }
    total = fsum(chances.values())
    return {step: chance / total for step, chance in chances.items()}
