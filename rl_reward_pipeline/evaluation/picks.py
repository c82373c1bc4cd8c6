"""How often the attempt that `choose` picks had passed, beside two rules that read nothing."""

from collections.abc import Callable, Sequence

from rl_reward_pipeline.core.metrics import mean_over_tasks, share_at_top
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.results import Picks
from rl_reward_pipeline.model.choice_weights import merits
from rl_reward_pipeline.scorers.base import ScorerModel

_RULES: Sequence[Callable[[Task, ScorerModel], list[float]]] = (
    merits,
    lambda group, _: [0.0] * len(group),
    lambda group, _: [-len(run.steps) for run in group],
)


def picks(groups: Sequence[Task], model: ScorerModel) -> Picks | None:
    """Over the groups with a success and a failure, if any. Tied attempts share the pick."""
    shares: list[dict[str, list[float]]] = [{} for _ in _RULES]
    for group in groups:
        known = tuple(run for run in group if run.succeeded is not None)
        passed = [bool(run.succeeded) for run in known]
        if any(passed) and not all(passed):
            for by_task, rule in zip(shares, _RULES, strict=True):
                share = share_at_top(list(zip(rule(known, model), passed, strict=True)))
                by_task.setdefault(known[0].task_id, []).append(share)
    chosen, at_random, shortest = map(mean_over_tasks, shares)
    return Picks(chosen, at_random, shortest) if chosen and at_random and shortest else None
