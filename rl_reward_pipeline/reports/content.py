"""Everything that the report and the viewer say, for their pages and the Markdown alike."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.diagnosis.ranking import RankedKind, rank_kinds
from rl_reward_pipeline.evaluation.results import Evaluation
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT, AgentRecord
from rl_reward_pipeline.reports.changes import Snapshot, changes
from rl_reward_pipeline.reports.error_groups import ranked_errors
from rl_reward_pipeline.reports.headers import LastWeek, Tally, Trend
from rl_reward_pipeline.reports.plain_words import to_mend
from rl_reward_pipeline.reports.selection import choose_runs, most_novel
from rl_reward_pipeline.reports.shaping_summary import ShapingSummary

LISTED_REJECTIONS = 200
_NOVEL_RUNS = 10
_TELLING_STEPS = 4
_DRAWN_PERIODS = 21
_LISTED_FILES = 50


@dataclass(frozen=True, slots=True)
class Course:
    """How a kind of failure has gone over time."""

    shares: list[float]  # of the runs of each of the latest days or weeks
    weeks: tuple[int, int] | None  # its runs in the latest 7 days, and in the 7 before
    undated: int


@dataclass(frozen=True, eq=False)
class Report:
    built_at: datetime
    runs: list[RunHeader]  # every scored run, newest first
    unscored: int
    max_runs: int
    errors: dict[str, str]  # by run, the gist of the error that its weakest step ended in
    errors_are_partial: bool  # only the latest runs were read for them
    evaluation: Evaluation | None
    lineage: Lineage
    agents: list[AgentRecord]
    flags: list[tuple[str, str, int]]  # an agent, a way of cheating and its steps; most first
    shaping: ShapingSummary
    rejections: list[Rejection]  # the first few
    rejected: int
    unreachable: tuple[str, ...]
    has_survey: bool
    previous: Snapshot | None
    synthetic: str = ""  # says how much of the history is the bundled example, if any is

    @cached_property
    def by_id(self) -> dict[str, RunHeader]:
        return {run.id: run for run in self.runs}

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.runs)

    @cached_property
    def week(self) -> LastWeek | None:
        return LastWeek.of(self.runs)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.runs)

    @cached_property
    def undated(self) -> int:
        return sum(not run.is_dated for run in self.runs)

    @cached_property
    def novel(self) -> list[RunHeader]:
        return most_novel(self.runs, _NOVEL_RUNS)

    @cached_property
    def kinds(self) -> list[RankedKind]:
        """Of every failed run, with or without a date."""
        return rank_kinds(run.diagnosis for run in self.runs)

    @property
    def to_mend(self) -> list[RankedKind]:
        return to_mend(self.kinds)

    @property
    def harness_kinds(self) -> list[RankedKind]:
        return [one for one in self.kinds if one.kind.harness]

    @property
    def undiagnosed(self) -> int:
        """Failed runs that an earlier release scored."""
        return self.tally.failures - sum(len(one.diagnoses) for one in self.kinds)

    @cached_property
    def courses(self) -> dict[str, Course]:
        return {one.name: self._course(one) for one in self.kinds}

    def _course(self, ranked: RankedKind) -> Course:
        runs = [self.by_id[diagnosis.trajectory_id] for diagnosis in ranked.diagnoses]
        return Course(
            self.trend.shares(runs)[-_DRAWN_PERIODS:],
            self.week.split(runs) if self.week and self.week.before.runs else None,
            sum(not run.is_dated for run in runs),
        )

    @cached_property
    def examples(self) -> dict[str, list[Diagnosis]]:
        """By kind. The cause of a very short run is sure and shows little, so those come last."""

        def is_short(diagnosis: Diagnosis) -> bool:
            return self.by_id[diagnosis.trajectory_id].steps < _TELLING_STEPS

        return {
            one.name: RankedKind(one.name, tuple(sorted(one.diagnoses, key=is_short))).examples()
            for one in self.kinds
        }

    def errors_of(self, label: str) -> list[tuple[str, int]]:
        """Each error of the runs with this outcome, with its count."""
        return ranked_errors(
            error for run_id, error in self.errors.items() if self.by_id[run_id].label == label
        )

    @cached_property
    def outcomes(self) -> Counter[str]:
        return Counter(run.label for run in self.runs)

    @cached_property
    def flagged(self) -> Counter[str]:
        """Runs, by flag."""
        return Counter(flag for run in self.runs for flag in run.flags)

    @cached_property
    def agent_runs(self) -> dict[str, Counter[str]]:
        """By agent, the runs that it took part in, by outcome."""
        found = {record.agent: Counter[str]() for record in self.agents}
        for (agents, label), count in Counter((r.agents, r.label) for r in self.runs).items():
            for agent in agents:
                found.setdefault(agent, Counter())[label] += count
        return found

    @cached_property
    def names_agents(self) -> bool:
        return any(record.agent != UNNAMED_AGENT for record in self.agents)

    @cached_property
    def runners(self) -> list[str]:
        """The agents and teams that whole runs belong to."""
        return sorted({run.agent for run in self.runs if run.agent})

    @cached_property
    def sources(self) -> list[str]:
        """With their files, where those are few."""
        sources, files = {run.source for run in self.runs}, {run.file for run in self.runs}
        return sorted(sources | files if len(sources) < len(files) <= _LISTED_FILES else sources)

    @cached_property
    def shown(self) -> list[RunHeader]:
        """The runs that a static report can open."""
        examples = [
            self.by_id[one.trajectory_id] for kind in self.examples.values() for one in kind
        ]
        return choose_runs(self.runs, [*examples, *self.novel], self.max_runs)

    @cached_property
    def snapshot(self) -> Snapshot:
        scorer = self.lineage.scorers[self.lineage.reward_scorer]
        return Snapshot(
            built_at=self.built_at,
            tally=self.tally,
            last_sequence=max((run.sequence for run in self.runs), default=0),
            rejected=self.rejected,
            scorer=self.lineage.reward_scorer,
            model=f"{scorer.settings_key} {scorer.model}",
            verdict=self.evaluation.verdict if self.evaluation else None,
            kinds=tuple(one.name for one in self.kinds if len(one.diagnoses) > 1),
        )

    @cached_property
    def changes(self) -> list[str]:
        return changes(self.previous, self.snapshot, self.runs) if self.previous else []

    def is_new(self, ranked: RankedKind) -> bool:
        return bool(self.previous and ranked.name in self.snapshot.new_kinds(self.previous))
