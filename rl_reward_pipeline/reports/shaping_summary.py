"""What shaping did to the outcomes: how often each rule fired, overall and by agent."""

from dataclasses import dataclass

from rl_reward_pipeline.core.sums import merged
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.shaping.metrics import Values, mean
from rl_reward_pipeline.shaping.outcome import EFFORT
from rl_reward_pipeline.shaping.penalties import enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.sums import Outcomes, ShapingSums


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
    outcomes: Outcomes
    lengths: Values
    rules: list[RuleRate]
    agents: list[AgentOutcomes]


def summarise_shaping(sums: ShapingSums, settings: ShapingSettings) -> ShapingSummary:
    agents = (
        AgentOutcomes(
            agent or UNNAMED_AGENT, one.runs, one.penalized, mean(one.raw), mean(one.final)
        )
        for agent, one in sums.agents.items()
    )
    return ShapingSummary(
        enabled=settings.enabled,
        outcomes=merged(Outcomes, sums.agents.values()),
        lengths=sums.lengths,
        rules=_rule_rates(sums, settings),
        agents=sorted(agents, key=lambda one: (-one.runs, one.agent)),
    )


def _rule_rates(sums: ShapingSums, settings: ShapingSettings) -> list[RuleRate]:
    penalties = enabled_penalties(settings.reward_penalties)
    applied = {penalty.name: sums.fired.get(penalty.name, 0) for penalty in penalties}
    if settings.effort_levels.enabled:
        applied[EFFORT] = sums.low_effort
    unchecked = {rule: sums.not_evaluated.get(rule, 0) for rule in applied}
    return [
        RuleRate(rule, runs, sums.runs - unchecked[rule], unchecked[rule])
        for rule, runs in applied.items()
    ]
