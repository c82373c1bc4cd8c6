"""Which runs may teach a model, and on which side of the split they fall."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training.settings import ExportSettings, Split

Row = dict[str, Any]
_HASHES = 10_000


@dataclass(frozen=True, slots=True)
class Selection:
    """The settings of one file's export, and a tally of what it leaves out."""

    settings: ExportSettings
    left_out: Counter[str] = field(default_factory=Counter)

    def split_of(self, task: Sequence[ScoredRun]) -> Split:
        """By a hash of the family, so that a task keeps its side as the history grows."""
        lot = bucket(min(run.trajectory.family_id for run in task), _HASHES, "split")
        return "test" if lot < self.settings.test_share * _HASHES else "train"

    def is_good(self, scored: ScoredRun, step_index: int) -> bool:
        """A person's label decides, and otherwise the reward."""
        if step_index in scored.verdicts:
            return scored.verdicts[step_index]
        reward = scored.rows[step_index].reward
        return reward is not None and reward >= self.settings.good_at

    def trusted(self, task: Sequence[ScoredRun], *, judged: bool = False) -> list[ScoredRun]:
        """The runs that may become labels; with `judged`, only those whose outcome may."""
        kept = []
        for scored in task:
            if reason := _distrust(scored, judged):
                self.left_out[reason] += 1
            else:
                kept.append(scored)
        return kept


def _distrust(scored: ScoredRun, judged: bool) -> str | None:
    run = scored.trajectory
    if run.label in ("suspect", "excluded", "unfinished"):
        return f"runs that are {run.label}"
    if scored.mean_reward is None:
        return "runs with no rewarded step"
    if judged and (run.succeeded is None or run.final_outcome is None):
        return "runs with no outcome"
    if judged and not run.succeeded and not run.agent_at_fault:
        return "failures that the agent could not avoid"
    return None
