"""Diagnoses grouped into kinds of failure, the commonest first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS, Diagnosis, FailureKind


@dataclass(frozen=True, slots=True)
class RankedKind:
    name: str
    diagnoses: tuple[Diagnosis, ...]  # the surest first

    @property
    def kind(self) -> FailureKind:
        return FAILURE_KINDS[self.name]

    @property
    def tasks(self) -> int:
        return len({diagnosis.task_id for diagnosis in self.diagnoses})

    @property
    def unclear(self) -> int:
        """In how many of the runs the step is unclear."""
        return sum(not diagnosis.sure for diagnosis in self.diagnoses)

    def examples(self, count: int = 3) -> list[Diagnosis]:
        """The surest of each task, since attempts at one task tend to fail alike."""
        surest: dict[str, Diagnosis] = {}
        for diagnosis in self.diagnoses:
            surest.setdefault(diagnosis.task_id, diagnosis)
        return list(surest.values())[:count]


def rank_kinds(diagnoses: Iterable[Diagnosis | None]) -> list[RankedKind]:
    """The agent's failures by number, then the harness's. None, for no failure, is passed over."""
    groups = defaultdict(list)
    for one in sorted(filter(None, diagnoses), key=lambda d: (-d.confidence, d.trajectory_id)):
        groups[one.kind if one.kind in FAILURE_KINDS else "other"].append(one)
    kinds = [RankedKind(name, tuple(members)) for name, members in groups.items()]
    return sorted(kinds, key=lambda one: (one.kind.harness, -len(one.diagnoses), one.name))
