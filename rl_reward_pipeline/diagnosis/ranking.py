"""Diagnoses grouped into kinds of failure, the commonest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Annotated

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, FAILURE_KINDS, Diagnosis, FailureKind
from rl_reward_pipeline.diagnosis.habits import Habit, habits_of

_FEW = 3  # runs
_EXAMPLES = 3

Place = tuple[float, str]
"""A run's confidence, negated, and its id: the surest sorts first."""

_Example = tuple[bool, Place, str]  # whether the run is too short to show much; its place; its task


def place_of(diagnosis: Diagnosis) -> Place:
    return -diagnosis.confidence, diagnosis.trajectory_id


def kind_of(diagnosis: Diagnosis) -> str:
    return diagnosis.kind if diagnosis.kind in FAILURE_KINDS else "other"


def _best_examples(lists: list[list[_Example]]) -> list[_Example]:
    """One of each task, since attempts at one task tend to fail alike."""
    best: dict[str, _Example] = {}
    for example in sorted(chain.from_iterable(lists)):
        best.setdefault(example[2], example)
    return list(islice(best.values(), _EXAMPLES))


@dataclass(slots=True)
class Failures:
    runs: int = 0
    surest: Annotated[Place, min] = (1.0, "")

    def add(self, place: Place) -> None:
        self.runs += 1
        if place < self.surest:
            self.surest = place


@dataclass(slots=True)
class KindSums:
    """The failures of one kind. It names the few runs whose diagnoses are to be shown."""

    failures: Failures = field(default_factory=Failures)
    tasks: int = 0
    unclear: int = 0
    with_fix: int = 0
    agents: dict[str, Failures] = field(default_factory=lambda: defaultdict(Failures))
    targets: dict[str, Failures] = field(default_factory=lambda: defaultdict(Failures))
    examples: Annotated[list[_Example], _best_examples] = field(default_factory=list)
    advised: list[Place] = field(default_factory=list)  # those for which a model gave a fix

    def add(self, diagnosis: Diagnosis, *, at_new_task: bool, is_short: bool = False) -> None:
        """`at_new_task` is for one of a task's failures of this kind, whichever sums hold it."""
        place = place_of(diagnosis)
        self.failures.add(place)
        self.tasks += at_new_task
        self.unclear += not diagnosis.sure
        self.with_fix += diagnosis.fix is not None
        if diagnosis.agent:
            self.agents[diagnosis.agent].add(place)
        if diagnosis.target:
            self.targets[diagnosis.target].add(place)
        if diagnosis.fix and diagnosis.by != BY_SIGNALS:
            self.advised.append(place)
        example = is_short, place, diagnosis.task_id
        if len(self.examples) < _EXAMPLES or example < self.examples[-1]:
            self.examples = _best_examples([self.examples, [example]])

    def cited(self) -> Iterator[str]:
        places = (self.failures.surest, *(place for _, place, _ in self.examples), *self.advised)
        return (run_id for _, run_id in places)


@dataclass(frozen=True)
class RankedKind:
    name: str
    sums: KindSums
    cited: Mapping[str, Diagnosis]  # by run; at least those that `sums` names

    @property
    def kind(self) -> FailureKind:
        return FAILURE_KINDS[self.name]

    @property
    def runs(self) -> int:
        return self.sums.failures.runs

    @property
    def tasks(self) -> int:
        return self.sums.tasks

    @property
    def unclear(self) -> int:
        """In how many of the runs the step is unclear."""
        return self.sums.unclear

    @property
    def agents(self) -> dict[str, int]:
        """Whose steps are blamed, the commonest first."""
        return _commonest(self.sums.agents)

    @property
    def targets(self) -> dict[str, int]:
        """The files and tools of those steps, likewise."""
        return _commonest(self.sums.targets)

    @property
    def examples(self) -> list[Diagnosis]:
        """The surest of a few tasks."""
        return [self.cited[run_id] for _, (_, run_id), _ in self.sums.examples]

    @cached_property
    def habits(self) -> list[Habit]:
        """Empty unless a language model was asked."""
        return habits_of(self._advised())

    @property
    def fix(self) -> str:
        """A fix that a model gave for one run among many says less than the kind's own."""
        runs = len(self.habits[0].runs) if self.habits else 0
        typical = runs > 1 or (runs and (self.runs <= _FEW or self.name == "other"))
        return self.habits[0].fix if typical else self.kind.mend

    @property
    def case_for_the_fix(self) -> Diagnosis:
        """The diagnosis whose words `fix` is in, or else the surest."""
        _, surest = self.sums.failures.surest
        return next((one for one in self._advised() if one.fix == self.fix), self.cited[surest])

    def summary(self) -> dict[str, object]:
        return {
            "kind": self.name,
            "title": self.kind.title,
            "harness": self.kind.harness,
            "count": self.runs,
            "tasks": self.tasks,
            "agents": self.agents,
            "targets": self.targets,
            "examples": [diagnosis.trajectory_id for diagnosis in self.examples],
            "fix": self.fix,
            "habits": self.habits,
        }

    def _advised(self) -> list[Diagnosis]:
        return [self.cited[run_id] for _, run_id in sorted(self.sums.advised)]


def rank_kinds(diagnoses: Iterable[Diagnosis | None]) -> list[RankedKind]:
    """None, for no failure, is passed over."""
    kinds, seen, by_run = defaultdict[str, KindSums](KindSums), set(), {}
    for one in filter(None, diagnoses):
        name = kind_of(one)
        kinds[name].add(one, at_new_task=(name, one.task_id) not in seen)
        seen.add((name, one.task_id))
        by_run[one.trajectory_id] = one
    return rank_sums(kinds, by_run)


def rank_sums(kinds: Mapping[str, KindSums], cited: Mapping[str, Diagnosis]) -> list[RankedKind]:
    """The agent's failures by number, then the harness's."""
    return sorted((RankedKind(name, sums, cited) for name, sums in kinds.items()), key=_rank)


def _rank(one: RankedKind) -> tuple[bool, bool, int, str]:
    nothing_to_mend = one.name == "other" and not one.sums.advised
    return one.kind.harness, nothing_to_mend, -one.runs, one.name


def _commonest(named: Mapping[str, Failures]) -> dict[str, int]:
    names = sorted(named, key=lambda name: (-named[name].runs, named[name].surest))
    return {name: named[name].runs for name in names}
