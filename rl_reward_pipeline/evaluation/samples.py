"""Choosing the tasks to evaluate: the same history gives the same ones."""

from collections.abc import Collection, Iterable, Sequence

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.sampling import TaskHeader
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.separation import is_mixed


def draw(headers: Iterable[TaskHeader], steps: int, *favoured: Collection[str]) -> set[str]:
    """Ids of whole tasks, `favoured` ones first and then by hash, passing over any too large."""
    chosen = set()
    for header in sorted(
        headers,
        key=lambda h: (*(h.task_id not in ids for ids in favoured), h.family_hash, h.task_id),
    ):
        if header.size <= steps:
            chosen.add(header.task_id)
            steps -= header.size
    return chosen


def within_budget(tasks: Sequence[Task], steps: int, *favoured: Collection[str]) -> list[Task]:
    chosen = draw(map(TaskHeader.of, tasks), steps, *favoured)
    return [task for task in tasks if task[0].task_id in chosen]


def thinned(task: Task, attempts: int, labelled: Collection[str] = ()) -> Task:
    """At most this many attempts: labelled runs first, then by hash."""
    drawn = sorted(task, key=lambda run: (run.id not in labelled, digest(run.id)))
    return tuple(sorted(drawn[:attempts], key=lambda run: run.id))


def telling_sample(tasks: Sequence[Task], steps: int, labelled: Collection[str]) -> list[Task]:
    """For a slow scorer: the tasks that can tell most, with labels or with mixed outcomes."""
    with_labels = {task[0].task_id for task in tasks if any(run.id in labelled for run in task)}
    mixed = {task[0].task_id for task in tasks if is_mixed(task)}
    return within_budget(tasks, steps, with_labels, mixed)
