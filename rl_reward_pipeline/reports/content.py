"""Everything that the report and the viewer say, for their pages and the Markdown alike."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.diagnosis.ranking import RankedKind
from rl_reward_pipeline.evaluation.results import Evaluation
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT, AgentRecord
from rl_reward_pipeline.model.run_sums import Counts, RunSums
from rl_reward_pipeline.reports.changes import Snapshot, Tally, changes
from rl_reward_pipeline.reports.error_groups import Errors
from rl_reward_pipeline.reports.plain_words import to_mend
from rl_reward_pipeline.reports.shaping_summary import ShapingSummary
from rl_reward_pipeline.reports.tallies import LastWeek, Trend

LISTED_REJECTIONS = 200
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
    sums: RunSums  # of every scored run
    days: dict[date, Counts]  # of those with a date
    unscored: int
    kinds: list[RankedKind]
    novel: list[RunHeader]
    errors: Errors
    source_of: dict[str, str]  # by file, the configured source that holds it
    evaluation: Evaluation | None
    lineage: Lineage
    agents: list[AgentRecord]
    shaping: ShapingSummary
    rejections: list[Rejection]  # the first few
    rejected: int
    unreachable: tuple[str, ...]
    has_survey: bool
    previous: Snapshot | None
    arrived: Counter[str]  # by outcome, the runs that are new or changed since then
    synthetic: str = ""  # says how much of the history is the bundled example, if any is

    @cached_property
    def tally(self) -> Counts:
        return self.sums.counts

    @cached_property
    def week(self) -> LastWeek | None:
        return LastWeek.of(self.days)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.days)

    @property
    def undated(self) -> int:
        return self.sums.undated.runs

    @property
    def to_mend(self) -> list[RankedKind]:
        return to_mend(self.kinds)

    @property
    def harness_kinds(self) -> list[RankedKind]:
        return [one for one in self.kinds if one.kind.harness]

    @cached_property
    def courses(self) -> dict[str, Course]:
        return {one.name: self._course(one.name) for one in self.kinds}

    def _course(self, kind: str) -> Course:
        return Course(
            self.trend.shares(kind)[-_DRAWN_PERIODS:],
            self.week.split(kind) if self.week and self.week.before.runs else None,
            self.sums.undated.kinds.get(kind, 0),
        )

    @cached_property
    def flags(self) -> list[tuple[str, str, int]]:
        """An agent, a way of cheating and its steps; most first."""
        found = ((agent, flag, steps) for (agent, flag), steps in self.sums.flagged_steps.items())
        return sorted(found, key=lambda one: (-one[2], one))

    @cached_property
    def agent_runs(self) -> dict[str, Counter[str]]:
        """By agent, the runs that it took part in, by outcome."""
        found = {record.agent: Counter[str]() for record in self.agents}
        for (agent, label), runs in self.sums.agent_outcomes.items():
            found[agent][label] = runs
        return found

    @cached_property
    def names_agents(self) -> bool:
        return any(record.agent != UNNAMED_AGENT for record in self.agents)

    @cached_property
    def sources(self) -> list[str]:
        """With their files, where those are few."""
        files = set(self.sums.files)
        sources = {self.source_of.get(file, file) for file in files}
        return sorted(sources | files if len(sources) < len(files) <= _LISTED_FILES else sources)

    def places_of(self, run: RunHeader) -> tuple[str, str]:
        """Its source and its file."""
        return self.source_of.get(run.file, run.file), run.file

    @property
    def cited(self) -> list[str]:
        """The runs that its pages link to."""
        examples = (one.trajectory_id for ranked in self.kinds for one in ranked.examples)
        return [*examples, *(run.id for run in self.novel)]

    @cached_property
    def snapshot(self) -> Snapshot:
        scorer = self.lineage.scorers[self.lineage.reward_scorer]
        return Snapshot(
            built_at=self.built_at,
            tally=Tally.of(self.tally),
            last_sequence=self.sums.last_sequence,
            rejected=self.rejected,
            scorer=self.lineage.reward_scorer,
            model=f"{scorer.settings_key} {scorer.model}",
            verdict=self.evaluation.verdict if self.evaluation else None,
            kinds=tuple(one.name for one in self.kinds if one.runs > 1),
        )

    @cached_property
    def changes(self) -> list[str]:
        return changes(self.previous, self.snapshot, self.arrived) if self.previous else []

    def is_new(self, ranked: RankedKind) -> bool:
        return bool(self.previous and ranked.name in self.snapshot.new_kinds(self.previous))
