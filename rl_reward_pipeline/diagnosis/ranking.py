"""Diagnoses grouped into kinds of failure, the commonest first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS, Diagnosis, FailureKind
from rl_reward_pipeline.diagnosis.habits import Habit, habits_of

_FEW = 3  # runs


@dataclass(frozen=True)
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

    @property
    def agents(self) -> dict[str, int]:
        """Whose steps are blamed, the commonest first."""
        return dict(Counter(one.agent for one in self.diagnoses if one.agent).most_common())

    @property
    def targets(self) -> dict[str, int]:
        """The files and tools of those steps, likewise."""
        return dict(Counter(one.target for one in self.diagnoses if one.target).most_common())

    @cached_property
    def habits(self) -> list[Habit]:
        """Empty unless a language model was asked."""
        return habits_of(self.diagnoses)

    @property
    def fix(self) -> str:
        """A fix that a model gave for one run among many says less than the kind's own."""
        runs = len(self.habits[0].runs) if self.habits else 0
        typical = runs > 1 or (runs and (len(self.diagnoses) <= _FEW or self.name == "other"))
        return self.habits[0].fix if typical else self.kind.mend

    def summary(self) -> dict[str, object]:
        return {
            "kind": self.name,
            "title": self.kind.title,
            "harness": self.kind.harness,
            "count": len(self.diagnoses),
            "tasks": self.tasks,
            "agents": self.agents,
            "targets": self.targets,
            "examples": [diagnosis.trajectory_id for diagnosis in self.examples()],
            "fix": self.fix,
            "habits": self.habits,
        }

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
    return sorted(kinds, key=_rank)


def _rank(one: RankedKind) -> tuple[bool, bool, int, str]:
    nothing_to_mend = one.name == "other" and not one.habits
    return one.kind.harness, nothing_to_mend, -len(one.diagnoses), one.name
