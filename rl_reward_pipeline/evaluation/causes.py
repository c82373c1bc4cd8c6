"""The blame against labelled causes, beside rules that understand nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Self

import msgspec

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.metrics import cause_figures, root_cause_accuracy
from rl_reward_pipeline.core.trajectory import ScoredRun, Trajectory
from rl_reward_pipeline.evaluation.results import CauseResult

Causes = Mapping[str, Collection[int]]
"""By trajectory id: the `step_index` of each cause. Any is right."""

RULES: dict[str, Callable[[list[StepFacts]], Iterable[StepFacts]]] = {
    "the first step": lambda steps: steps,
    "the second step": lambda steps: steps[1:],
    "the last step": lambda steps: steps[-1:],
    "the longest step": lambda steps: [max(steps, key=lambda step: len(step.logged.action))],
    "the first error": lambda steps: (step for step in steps if step.failed),
    "the first write": lambda steps: (step for step in steps if step.changes),
    "the last write": lambda steps: (step for step in reversed(steps) if step.changes),
}
"""Each blames the first step that it yields, or else the run's last."""


class Blamed(msgspec.Struct, array_like=True):
    """What is measured of a failed run."""

    run_id: str
    task_id: str
    blame: list[float]
    candidates: list[int]
    by_rules: list[int]  # the step that each of `RULES` picks

    @classmethod
    def of(cls, scored: ScoredRun) -> Self | None:
        """None unless a step is blamed."""
        run, diagnosis = scored.trajectory, scored.diagnosis
        if diagnosis is None or diagnosis.step is None:
            return None
        blame = [row.blame or 0.0 for row in scored.rows]
        candidates = [candidate.step for candidate in diagnosis.candidates]
        return cls(run.id, run.task_id, blame, candidates, _by_rules(run))


def rule_hits(runs: Sequence[Trajectory], causes: Causes) -> dict[str, float]:
    """By rule, the share of these runs in which it picks a cause."""
    return _hits([(_by_rules(run), causes[run.id]) for run in runs])


def cause_result(blamed: Iterable[Blamed], causes: Causes) -> CauseResult | None:
    """Over the failed runs that have a labelled cause; None if there are none."""
    kept = [(one, own) for one in blamed if (own := causes.get(one.run_id))]
    top_step = root_cause_accuracy((one.task_id, one.blame, own) for one, own in kept)
    if top_step is None:
        return None
    figures = cause_figures(
        [(one.blame, [at in own for at in range(len(one.blame))]) for one, own in kept]
    )
    among = fmean(any(step in own for step in one.candidates) for one, own in kept)
    rules = _hits([(one.by_rules, own) for one, own in kept])
    return CauseResult(top_step, among, figures.stated, figures.log_loss_saved, rules)


def _by_rules(run: Trajectory) -> list[int]:
    steps = facts_of(run)
    return [next(iter(rule(steps)), steps[-1]).index for rule in RULES.values()]


def _hits(runs: Sequence[tuple[list[int], Collection[int]]]) -> dict[str, float]:
    return {name: fmean(picked[at] in own for picked, own in runs) for at, name in enumerate(RULES)}
