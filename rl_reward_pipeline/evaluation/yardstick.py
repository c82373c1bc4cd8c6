"""Which measure the data can bear, and the verdict that it gives on one scorer against another."""

from collections.abc import Sequence
from dataclasses import dataclass

from rl_reward_pipeline.core.labels import StepLabels
from rl_reward_pipeline.core.metrics import Estimate, StepValues, matched_auroc
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.results import Measure, Verdict
from rl_reward_pipeline.evaluation.separation import across_tasks, judged_runs, within_tasks

_CHANCE = 0.5
_FEWEST_POSITION_PAIRS = 100


@dataclass(frozen=True, slots=True)
class Reading:
    """One scorer's rewards, 0 to 1, for some tasks."""

    tasks: Sequence[Task]
    blind: StepValues  # scored with those tasks' outcomes hidden
    shown: StepValues  # as the step table has them


@dataclass(frozen=True, slots=True)
class Yardstick:
    measure: Measure
    labels: StepLabels
    min_tasks: int

    def auroc(self, reading: Reading, rival: Reading | None = None) -> Estimate | None:
        """On the reading's own tasks; with `rival`, the gain over it."""
        if self.measure in ("within_task", "across_tasks"):
            separate = within_tasks if self.measure == "within_task" else across_tasks
            return separate(reading.tasks, reading.blind, rival.blind if rival else None)
        return matched_auroc(
            reading.tasks,
            reading.shown,
            self.labels,
            "position" if self.measure == "matched_on_position" else "outcome",
            rival.shown if rival else None,
        )

    def suffices(self, tasks: Sequence[Task], estimate: Estimate | None) -> bool:
        """Resampling gives too narrow an interval unless both sides come from enough tasks."""
        sides = [self._sides(task) for task in tasks]
        rarer = min(sum(side in own for own in sides) for side in (True, False))
        return estimate is not None and min(estimate.tasks, rarer) >= self.min_tasks

    def verdict(
        self, tasks: Sequence[Task], own: Estimate | None, gain: Estimate | None
    ) -> Verdict:
        """Better needs both intervals clear: beating a rival that is below chance is no merit."""
        if own is None or gain is None or not self.suffices(tasks, gain):
            return "too_little_data"
        return "better" if gain.low > 0 and own.low > _CHANCE else "no_better"

    def _sides(self, task: Task) -> set[bool | None]:
        if self.measure in ("within_task", "across_tasks"):
            return {run.succeeded for run in judged_runs(task)}
        return {self.labels.get((run.id, n)) for run in task for n in range(len(run.steps))}


def outcome_yardstick(probe: Reading, min_tasks: int) -> Yardstick:
    """Within tasks, unless only the comparison across them has the data. Any `probe` will do."""
    within, across = (Yardstick(name, {}, min_tasks) for name in ("within_task", "across_tasks"))
    pairs = within.auroc(probe)
    if within.suffices(probe.tasks, pairs):
        return within
    return across if pairs is None or across.suffices(probe.tasks, across.auroc(probe)) else within


def label_yardstick(probe: Reading, labels: StepLabels, min_tasks: int) -> Yardstick:
    """Matched on position too, where that leaves enough pairs."""
    strict = Yardstick("matched_on_position", labels, min_tasks)
    pairs = strict.auroc(probe)
    if pairs and pairs.count >= _FEWEST_POSITION_PAIRS and strict.suffices(probe.tasks, pairs):
        return strict
    return Yardstick("matched_on_outcome", labels, min_tasks)
