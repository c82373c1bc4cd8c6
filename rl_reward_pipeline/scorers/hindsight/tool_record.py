"""How runs of other tasks fared after changing something with each tool."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.scorers.hindsight.signals import Finding

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.hindsight.attempts import Attempt

_MOST_TOOLS = 200
_DOUBT = 4  # imagined runs at the overall rate, so that a few real ones say little

Usage = tuple[frozenset[str], bool]
"""The tools with which one run changed something, and whether it succeeded."""


def _key(tool: str) -> str:
    """A hash, so that the model holds no text from the logs."""
    return digest(tool)[:12]


def _changing_tool(step: StepFacts) -> str | None:
    """A shell or an editor can do anything, so only a tool with one purpose has a record."""
    counts = step.changes and step.structured and not step.failed
    return step.call.tool if step.call and counts else None


def usage(steps: list[StepFacts], succeeded: bool) -> Usage:
    return frozenset(_key(tool) for step in steps if (tool := _changing_tool(step))), succeeded


@dataclass(frozen=True, slots=True)
class ToolRecord:
    rate: float = 0.5  # of success, over all runs
    tools: dict[str, tuple[int, int]] = field(default_factory=dict)  # successes and runs

    @classmethod
    def of(cls, usages: Iterable[Usage]) -> "ToolRecord":
        known = list(usages)
        runs = Counter(key for keys, _ in known for key in keys)
        wins = Counter(key for keys, won in known if won for key in keys)
        common = sorted(runs, key=lambda key: (-runs[key], key))[:_MOST_TOOLS]
        rate = sum(won for _, won in known) / max(1, len(known))
        return cls(rate, {key: (wins[key], runs[key]) for key in common})

    def findings(self, attempt: "Attempt") -> Iterator[Finding]:
        if not 0 < self.rate < 1:
            return
        for at, step in enumerate(attempt.steps):
            if not (tool := _changing_tool(step)) or not attempt.fresh[at]:
                continue
            wins, runs = self.tools.get(_key(tool), (0, 0))
            lift = (wins - self.rate * runs) / (runs + _DOUBT)
            if lift > 0:
                yield at, "safe_tool", lift / (1 - self.rate), (wins, runs)
            elif lift < 0 and not attempt.run.succeeded:
                yield at, "risky_tool", -lift / self.rate, (wins, runs)
