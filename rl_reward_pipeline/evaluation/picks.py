"""How often the attempt that `choose` picks had passed, beside two rules that read nothing."""

from collections.abc import Callable, Sequence

from rl_reward_pipeline.core.metrics import mean_over_tasks, share_at_top
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.memo import Memo
from rl_reward_pipeline.evaluation.results import Picks
from rl_reward_pipeline.model.choice_weights import merits
from rl_reward_pipeline.scorers.base import ScorerModel

_RULES: Sequence[Callable[[Task, ScorerModel], list[float]]] = (
    merits,
    lambda group, _: [0.0] * len(group),
    lambda group, _: [-len(run.steps) for run in group],
)


def picks(groups: Sequence[Task], model: ScorerModel, memo: Memo | None = None) -> Picks | None:
    """Over the groups with a success and a failure, if any. Tied attempts share the pick."""
    mixed = [group for group in groups if {True, False} <= {run.succeeded for run in group}]
    found = (memo or Memo()).each(
        "picks", mixed, list[float], lambda new: [_shares(group, model) for group in new]
    )
    shares: list[dict[str, list[float]]] = [{} for _ in _RULES]
    for group, own in zip(mixed, found, strict=True):
        for by_task, share in zip(shares, own, strict=True):
            by_task.setdefault(group[0].task_id, []).append(share)
    chosen, at_random, shortest = map(mean_over_tasks, shares)
    return Picks(chosen, at_random, shortest) if chosen and at_random and shortest else None


def _shares(group: Task, model: ScorerModel) -> list[float]:
    """For each rule, the share of its picks that had passed."""
    known = tuple(run for run in group if run.succeeded is not None)
    passed = [bool(run.succeeded) for run in known]
    return [share_at_top(list(zip(rule(known, model), passed, strict=True))) for rule in _RULES]
