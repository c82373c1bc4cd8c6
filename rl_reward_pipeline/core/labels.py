"""Labels on steps, and which of them stand where several are about one step or run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

LabelName = Literal["good", "bad", "cause"]  # a cause made its run fail
Origin = Literal["person", "file", "model"]  # each outranks the next
LABEL_NAMES: tuple[LabelName, ...] = get_args(LabelName)
ORIGINS: tuple[Origin, ...] = get_args(Origin)

StepLabels = Mapping[tuple[str, int], bool]
"""By trajectory id and step index: whether the step was good."""

Causes = Mapping[str, frozenset[int]]
"""By trajectory id: the `step_index` of each cause. Any is right."""


@dataclass(frozen=True, slots=True, order=True)
class StepLabel:
    trajectory_id: str
    step_index: int
    label: LabelName
    origin: Origin = "person"
    by: str = ""  # the name of the file or the model


@dataclass(frozen=True, slots=True)
class Labels:
    """Those that stand, of known steps. A file's count as people's."""

    good: StepLabels
    neutral: int
    unknown_steps: list[str]  # a sentence for each such row
    unreadable: list[str]
    causes: Causes = field(default_factory=dict)
    model_causes: Causes = field(default_factory=dict)  # in runs where no person has named one
    standing: tuple[StepLabel, ...] = ()  # all of them, each with its origin

    @classmethod
    def of(
        cls,
        labels: Iterable[StepLabel],
        neutral: int = 0,
        unknown_steps: Iterable[str] = (),
        unreadable: Iterable[str] = (),
    ) -> "Labels":
        kept = standing(labels)
        good = {_step(one): one.label == "good" for one in kept if one.label != "cause"}
        people = _causes(one for one in kept if one.origin != "model")
        model = _causes(one for one in kept if one.origin == "model")
        return cls(good, neutral, [*unknown_steps], [*unreadable], people, model, tuple(kept))

    @property
    def unused(self) -> list[str]:
        return [*self.unknown_steps, *self.unreadable]

    @property
    def is_empty(self) -> bool:
        """Whether there was no row at all, used or not."""
        return not (self.run_ids or self.neutral or self.unused)

    @property
    def run_ids(self) -> set[str]:
        return {*(run_id for run_id, _ in self.good), *self.causes, *self.model_causes}

    @property
    def verdicts(self) -> StepLabels:
        """What people hold of each step. A cause is bad, unless they also called it good."""
        causes = ((run_id, step) for run_id, steps in self.causes.items() for step in steps)
        return {**dict.fromkeys(causes, False), **self.good}


def standing(labels: Iterable[StepLabel]) -> list[StepLabel]:
    """The highest origin to speak of a step says if it was good, and so with a run's causes.

    To call a step bad leaves it the cause that a lower origin took it for.
    """
    of_step: dict[tuple[str, int], StepLabel] = {}
    of_cause: dict[str, Origin] = {}
    kept = []
    for one in sorted(labels, key=lambda one: (ORIGINS.index(one.origin), one)):
        first = of_step.setdefault(_step(one), one)
        stands = first.origin == one.origin
        if one.label == "cause" and (stands or first.label != "good"):
            stands = of_cause.setdefault(one.trajectory_id, one.origin) == one.origin
        if stands:
            kept.append(one)
    return sorted(kept)


def _step(label: StepLabel) -> tuple[str, int]:
    return label.trajectory_id, label.step_index


def _causes(labels: Iterable[StepLabel]) -> Causes:
    steps = defaultdict(set)
    for one in labels:
        if one.label == "cause":
            steps[one.trajectory_id].add(one.step_index)
    return {run_id: frozenset(own) for run_id, own in steps.items()}
