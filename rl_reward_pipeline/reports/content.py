"""Everything that the report says, for its HTML pages and its Markdown alike."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.evaluation.results import Evaluation
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT, AgentRecord
from rl_reward_pipeline.reports.changes import Snapshot, changes
from rl_reward_pipeline.reports.failure_kinds import FailureKind
from rl_reward_pipeline.reports.headers import LastWeek, Tally, Trend
from rl_reward_pipeline.reports.selection import choose_runs, most_novel
from rl_reward_pipeline.reports.shaping_summary import ShapingSummary

LISTED_REJECTIONS = 200
_LISTED_KINDS = 25
_NOVEL_RUNS = 10


@dataclass(frozen=True)
class Report:
    built_at: datetime
    runs: list[RunHeader]  # every scored run, newest first
    unscored: int
    max_runs: int
    breaks: list[FailureKind]  # of failed runs
    stumbles: list[FailureKind]  # of the other runs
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
    def tally(self) -> Tally:
        return Tally.of(self.runs)

    @cached_property
    def week(self) -> LastWeek | None:
        return LastWeek.of(self.runs)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.runs)

    @cached_property
    def novel(self) -> list[RunHeader]:
        return most_novel(self.runs, _NOVEL_RUNS)

    @property
    def listed_kinds(self) -> list[FailureKind]:
        """The commonest, and those that stand out only in the last week."""
        headlines = (kind for kind, _ in self.headline_kinds)
        listed = [*self.breaks[:_LISTED_KINDS], *headlines, *self.stumbles[:_LISTED_KINDS]]
        return list({kind.key: kind for kind in listed}.values())

    @cached_property
    def headline_kinds(self) -> list[tuple[FailureKind, int]]:
        """The five commonest kinds of the last week, or of all time, with their counts."""
        counts = [(kind, self.recent(kind)) for kind in self.breaks or self.stumbles]
        return sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1])[:5]

    def recent(self, kind: FailureKind) -> int:
        week = self.week
        return sum(week.holds(step.run) for step in kind.steps) if week else len(kind.steps)

    @cached_property
    def names_agents(self) -> bool:
        return any(record.agent != UNNAMED_AGENT for record in self.agents)

    @property
    def examined_failures(self) -> int:
        return sum(len(kind.steps) for kind in self.breaks)

    @property
    def partly_examined(self) -> bool:
        return self.examined_failures < sum(run.blame is not None for run in self.runs)

    @cached_property
    def shown(self) -> list[RunHeader]:
        """The runs that can be opened."""
        examples = [step.run for kind in self.listed_kinds for step in kind.examples]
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
            kinds=tuple(kind.key for kind in self.breaks if len(kind.steps) > 1),
        )

    @cached_property
    def changes(self) -> list[str]:
        return changes(self.previous, self.snapshot, self.runs) if self.previous else []

    def is_new(self, kind: FailureKind) -> bool:
        before = self.previous
        return bool(before and kind.key in self.snapshot.kinds and kind.key not in before.kinds)
