"""What shaping made of some runs' outcomes, and the metrics that are pooled from that."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from rl_reward_pipeline.core.sums import count_in
from rl_reward_pipeline.shaping.metrics import PENALTY_COUNT, aggregate, effort_metrics
from rl_reward_pipeline.shaping.observations import UNNAMED_AGENT
from rl_reward_pipeline.shaping.outcome import Shaping
from rl_reward_pipeline.shaping.penalties import enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings

_Values = dict[float, int]  # by value, how many runs have it


@dataclass(slots=True)
class Outcomes:
    runs: int = 0
    penalized: int = 0
    changed: int = 0
    raw: _Values = field(default_factory=dict)
    final: _Values = field(default_factory=dict)


@dataclass(slots=True)
class ShapingSums:
    """Of runs with an outcome. Those that name no agent are under the empty name."""

    agents: dict[str, Outcomes] = field(default_factory=lambda: defaultdict(Outcomes))
    fired: dict[str, int] = field(default_factory=dict)
    not_evaluated: dict[str, int] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    lengths: _Values = field(default_factory=dict)
    low_effort: int = 0
    effort: dict[str, _Values] = field(default_factory=dict)  # the runs' shares of each metric

    @property
    def runs(self) -> int:
        return sum(own.runs for own in self.agents.values())

    def add(
        self, agent: str | None, shaping: Shaping, settings: ShapingSettings, runs: int = 1
    ) -> None:
        own, raw, final = self.agents[agent or ""], shaping.raw or 0.0, shaping.final or 0.0
        own.runs += runs
        own.penalized += runs * bool(shaping.fired)
        own.changed += runs * (raw != final)
        count_in(own.raw, raw, runs)
        count_in(own.final, final, runs)
        for rule in shaping.fired:
            count_in(self.fired, rule, runs)
        for rule in shaping.not_evaluated:
            count_in(self.not_evaluated, rule, runs)
        for note in shaping.notes:
            count_in(self.notes, note, runs)
        if "ends_on_tool_result" in shaping.notes and final > settings.penalty_floor:
            count_in(self.notes, "answer_required_would_lower", runs)
        if shaping.length is not None:
            count_in(self.lengths, shaping.length, runs)
        self.low_effort += runs * (shaping.length_reward is not None)
        for key, share in effort_metrics(shaping, careful=settings.careful).items():
            count_in(self.effort.setdefault(key, {}), share, runs)


def pooled_metrics(sums: ShapingSums, settings: ShapingSettings) -> dict[str, Any]:
    """NeMo-RL's metrics, and how many runs each rule could not judge or only took note of."""
    shares, rewards = dict(sums.effort), defaultdict[str, Counter[float]](Counter)
    for penalty in enabled_penalties(settings.reward_penalties):
        if judged := sums.runs - sums.not_evaluated.get(penalty.name, 0):
            fired = sums.fired.get(penalty.name, 0)
            shares[PENALTY_COUNT + penalty.name] = {1.0: fired, 0.0: judged - fired}
    for agent, own in sorted(sums.agents.items()):
        rewards[agent or UNNAMED_AGENT].update(own.final)
    tallies = {f"not_evaluated/{rule}": runs for rule, runs in sums.not_evaluated.items()}
    tallies |= {f"noted/{note}": runs for note, runs in sums.notes.items()}
    return aggregate(shares, rewards, careful=settings.careful) | dict(sorted(tallies.items()))
