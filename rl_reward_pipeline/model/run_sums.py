"""What some scored runs come to: all that the report and the assets say of them together."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.sums import count_in, lowest, merged, offer
from rl_reward_pipeline.diagnosis.ranking import KindSums, Place, kind_of, place_of

BINS = 20
EDGES = [number * (1 / BINS) for number in range(BINS)]  # where each bin of 0 to 1 starts
NOVEL_RUNS = 10
SUREST_RUNS = 5
_TELLING_STEPS = 4  # the cause of a shorter run is sure, and shows little

_Novel = tuple[float, bool, int, int, str]  # sorts the most novel first, then the newest; an id


@dataclass(slots=True)
class Counts:
    runs: int = 0
    steps: int = 0
    successes: int = 0
    failures: int = 0
    rewarded_steps: int = 0
    rewards: float = 0.0
    runs_with_novelty: int = 0
    novelties: float = 0.0
    kinds: dict[str, int] = field(default_factory=dict)  # runs, by kind of failure

    @property
    def success_rate(self) -> float | None:
        judged = self.successes + self.failures
        return self.successes / judged if judged else None

    @property
    def mean_reward(self) -> float | None:
        """Over steps."""
        return self.rewards / self.rewarded_steps if self.rewarded_steps else None

    @property
    def novelty(self) -> float | None:
        """Over runs."""
        return self.novelties / self.runs_with_novelty if self.runs_with_novelty else None

    @property
    def undiagnosed(self) -> int:
        """Failed runs that an earlier release scored."""
        return self.failures - sum(self.kinds.values())

    def add(self, run: RunHeader) -> None:
        self.runs += 1
        self.steps += run.steps
        self.successes += run.label == "success"
        self.failures += run.label == "failure"
        self.rewarded_steps += run.rewarded_steps
        self.rewards += (run.mean_reward or 0.0) * run.rewarded_steps
        if run.novelty is not None:
            self.runs_with_novelty += 1
            self.novelties += run.novelty
        if run.diagnosis:
            count_in(self.kinds, kind_of(run.diagnosis))


@dataclass(slots=True)
class RunSums:
    dated: Counts = field(default_factory=Counts)
    undated: Counts = field(default_factory=Counts)
    last_sequence: Annotated[int, max] = 0
    # Runs, by:
    outcomes: dict[str, int] = field(default_factory=dict)
    runners: dict[str, int] = field(default_factory=dict)  # an agent or a team
    agent_outcomes: dict[tuple[str, str], int] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)
    reward_bins: dict[tuple[str, int], int] = field(default_factory=dict)  # outcome and bin
    novelty_bins: dict[int, int] = field(default_factory=dict)

    flagged_steps: dict[tuple[str, str], int] = field(default_factory=dict)  # by agent and flag
    kinds: dict[str, KindSums] = field(default_factory=lambda: defaultdict(KindSums))
    blamed: int = 0  # the failed runs in which a step is blamed
    surest: Annotated[list[Place], lowest(SUREST_RUNS)] = field(default_factory=list)  # of those
    novel: Annotated[list[_Novel], lowest(NOVEL_RUNS)] = field(default_factory=list)

    @property
    def counts(self) -> Counts:
        return merged(Counts, [self.dated, self.undated])

    def add(self, run: RunHeader, *, at_new_task: bool) -> None:
        """`at_new_task` is for one of a task's failures of each kind."""
        is_dated = run.is_dated
        (self.dated if is_dated else self.undated).add(run)
        self.last_sequence = max(self.last_sequence, run.sequence)
        count_in(self.outcomes, run.label)
        count_in(self.files, run.file)
        if run.agent:
            count_in(self.runners, run.agent)
        for agent in run.agents:
            count_in(self.agent_outcomes, (agent, run.label))
        for flag in run.flags:
            count_in(self.flags, flag)
        if run.mean_reward is not None:
            count_in(self.reward_bins, (run.label, _bin(run.mean_reward)))
        if run.novelty is not None:
            count_in(self.novelty_bins, _bin(run.novelty))
            order = -run.novelty, not is_dated, -run.day.toordinal(), -run.sequence, run.id
            offer(self.novel, order, NOVEL_RUNS)
        if diagnosis := run.diagnosis:
            is_short = run.steps < _TELLING_STEPS
            kind = self.kinds[kind_of(diagnosis)]
            kind.add(diagnosis, at_new_task=at_new_task, is_short=is_short)
            if diagnosis.step is not None:
                self.blamed += 1
                offer(self.surest, place_of(diagnosis), SUREST_RUNS)


def _bin(share: float) -> int:
    return bisect_right(EDGES, share) - 1
