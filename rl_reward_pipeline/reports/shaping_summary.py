"""What shaping did to the outcomes: how often each rule fired, overall and by agent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.shaping.outcome import EFFORT, Shaping
from rl_reward_pipeline.shaping.penalties import enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings


@dataclass(frozen=True, slots=True)
class RuleRate:
    rule: str
    applied: int
    checked: int
    unchecked: int  # runs that lacked what the rule reads


@dataclass(frozen=True, slots=True)
class AgentOutcomes:
    agent: str
    runs: int
    penalized: int
    mean_raw: float
    mean_final: float


@dataclass(frozen=True, slots=True)
class ShapingSummary:
    enabled: bool
    raw: list[float]
    final: list[float]
    lengths: list[int]
    rules: list[RuleRate]
    agents: list[AgentOutcomes]

    @property
    def changed(self) -> int:
        return sum(raw != final for raw, final in zip(self.raw, self.final, strict=True))


def summarise_shaping(
    runs: Sequence[tuple[str | None, Shaping]], settings: ShapingSettings
) -> ShapingSummary:
    """`runs` gives the agent and the shaping of each run with an outcome."""
    shapings = [shaping for _, shaping in runs]
    by_agent = defaultdict(list)
    for agent, shaping in runs:
        by_agent[agent or UNNAMED_AGENT].append(shaping)
    agents = [_agent_outcomes(agent, own) for agent, own in sorted(by_agent.items())]
    return ShapingSummary(
        enabled=settings.enabled,
        raw=[one.raw or 0.0 for one in shapings],
        final=[one.final or 0.0 for one in shapings],
        lengths=[one.length for one in shapings if one.length is not None],
        rules=_rule_rates(shapings, settings),
        agents=sorted(agents, key=lambda one: -one.runs),
    )


def _rule_rates(shapings: Sequence[Shaping], settings: ShapingSettings) -> list[RuleRate]:
    applied = Counter(rule for one in shapings for rule in one.fired)
    unchecked = Counter(rule for one in shapings for rule in one.not_evaluated)
    rules = [penalty.name for penalty in enabled_penalties(settings.reward_penalties)]
    if settings.effort_levels.enabled:
        rules.append(EFFORT)
        applied[EFFORT] = sum(one.length_reward is not None for one in shapings)
    return [
        RuleRate(rule, applied[rule], len(shapings) - unchecked[rule], unchecked[rule])
        for rule in rules
    ]


def _agent_outcomes(agent: str, shapings: Sequence[Shaping]) -> AgentOutcomes:
    count = len(shapings)
    return AgentOutcomes(
        agent,
        runs=count,
        penalized=sum(bool(one.fired) for one in shapings),
        mean_raw=sum((one.raw or 0.0) / count for one in shapings),
        mean_final=sum((one.final or 0.0) / count for one in shapings),
    )
