"""The test of a novelty scorer: does a kind of task that it never saw come out as new?"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from rl_reward_pipeline.core.metrics import Comparison, Estimate, auroc, run_score
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.health import scaled_values
from rl_reward_pipeline.scorers.base import Scorer
from rl_reward_pipeline.scorers.kinds import step_kind

_FEWEST_TASKS = 3
_IDEAL_SHARE = 0.2


def kind_to_withhold(tasks: Sequence[Task]) -> tuple[str, set[str]] | None:
    """A kind of step that marks out about a fifth of the tasks, and the ids of those tasks."""
    users = defaultdict(set)
    for run in (run for task in tasks for run in task):
        for step in run.steps:
            if step.status != "not_reached":
                users[step_kind(step)].add(run.task_id)
    usable = [kind for kind, ids in users.items() if _FEWEST_TASKS <= len(ids) <= len(tasks) / 2]
    if not usable:
        return None
    kind = min(sorted(usable), key=lambda kind: abs(len(users[kind]) / len(tasks) - _IDEAL_SHARE))
    return kind, users[kind]


def withheld_auroc(
    scorer: Scorer, tasks: Sequence[Task], withheld: Collection[str]
) -> Estimate | None:
    """Train without the `withheld` tasks, then rank all runs by their mean novelty.

    Cross-fitting keeps each familiar task from its own model too, so no run is merely remembered.
    """
    model = scorer.train([task for task in tasks if task[0].task_id not in withheld])
    novelty = scaled_values(scorer.score(tasks, model))
    return auroc(
        [
            Comparison(run.task_id, None, run.task_id in withheld, score)
            for task in tasks
            for run in task
            if (score := run_score(novelty[run.id])) is not None
        ]
    )
