"""The blame against labelled causes, beside rules that understand nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import fmean

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.metrics import cause_figures, root_cause_accuracy
from rl_reward_pipeline.core.trajectory import ScoredRun, Trajectory, group_tasks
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


def rule_hits(runs: Sequence[Trajectory], causes: Causes) -> dict[str, float]:
    """By rule, the share of these runs in which it picks a cause."""
    facts = [(facts_of(run), causes[run.id]) for run in runs]
    return {
        name: fmean(next(iter(rule(steps)), steps[-1]).index in own for steps, own in facts)
        for name, rule in RULES.items()
    }


def cause_result(scored: Iterable[ScoredRun], causes: Causes) -> CauseResult | None:
    """Over the failed runs that have a labelled cause; None if there are none."""
    kept = [
        one
        for one in scored
        if causes.get(one.trajectory.id) and one.diagnosis and one.diagnosis.step is not None
    ]
    runs = [one.trajectory for one in kept]
    blame = {one.trajectory.id: [row.blame or 0.0 for row in one.rows] for one in kept}
    if (top_step := root_cause_accuracy(group_tasks(runs), blame, causes)) is None:
        return None
    figures = cause_figures(
        [(own, [i in causes[key] for i in range(len(own))]) for key, own in blame.items()]
    )
    among = fmean(
        any(candidate.step in causes[found.trajectory_id] for candidate in found.candidates)
        for found in filter(None, (one.diagnosis for one in kept))
    )
    rules = rule_hits(runs, causes)
    return CauseResult(top_step, among, figures.stated, figures.log_loss_saved, rules)
