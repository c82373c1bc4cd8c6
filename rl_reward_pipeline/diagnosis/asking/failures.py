"""The failed runs to ask about, in the order that a budget is spent on them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Task, Trajectory

_AT_A_TIME = 500  # failed runs in memory, with their tasks

LoadTasks = Callable[[Collection[str]], Iterable[Task]]


@dataclass(frozen=True, slots=True)
class Failure:
    run: Trajectory
    task: Task

    @property
    def fingerprint(self) -> str:
        """Of what the log says. A new sibling or a new training makes no answer worthless."""
        run = self.run
        steps = [
            (
                (step.agent, step.reasoning, step.action, step.result, step.reply),
                step.status == "not_reached",
            )
            for step in run.steps
        ]
        context = [(message.role, message.content) for message in run.context]
        return digest(run.id, run.task_id, context, steps, run.error)[:16]


def by_priority(diagnoses: Sequence[Diagnosis]) -> list[Diagnosis]:
    """First where the signals are least sure and the kind is commonest. Each has a step."""
    runs_of_kind = Counter(diagnosis.kind for diagnosis in diagnoses)
    return sorted(
        (diagnosis for diagnosis in diagnoses if diagnosis.step is not None),
        key=lambda one: (-(1 - one.confidence) * runs_of_kind[one.kind], one.trajectory_id),
    )


def failures_of(diagnoses: Sequence[Diagnosis], load: LoadTasks) -> Iterator[list[Failure]]:
    """In the order given, some hundreds at a time. A run that is gone by then is passed over."""
    for start in range(0, len(diagnoses), _AT_A_TIME):
        part = diagnoses[start : start + _AT_A_TIME]
        tasks = load({diagnosis.task_id for diagnosis in part})
        found = {run.id: Failure(run, task) for task in tasks for run in task}
        yield [found[one.trajectory_id] for one in part if one.trajectory_id in found]
