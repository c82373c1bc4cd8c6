"""Fixed rules that need no history: an error, a repeat, an empty result."""

from collections.abc import Callable, Sequence
from functools import cache

from pydantic import Field

from rl_reward_pipeline.core.facts.steps import NOT_REACHED, facts_of
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import StepScore, Task, Trajectory
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores

_UNREACHED = StepScore.unscored(NOT_REACHED)


class ProcessSettings(Settings):
    error_penalty: float = Field(default=1.0, ge=0, description="Cost of a step that fails.")
    repeat_penalty: float = Field(default=0.5, ge=0, description="Cost of repeating a step.")
    empty_penalty: float = Field(
        default=0.25, ge=0, description="Cost of a look-up that returns nothing."
    )


class ProcessScorer(Scorer):
    """A step's value is minus the cost of the rules that it breaks."""

    name = "process"
    version = 2
    settings_class = ProcessSettings
    settings: ProcessSettings

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        score_step = cache(self._score_step)
        return {run.id: _score_run(run, score_step) for task in tasks for run in task}

    def _score_step(self, failed: bool, repeats: int | None, empty: bool) -> StepScore:
        costs = {}
        if failed:
            costs["ended in an error"] = self.settings.error_penalty
        if repeats is not None:
            costs[f"repeats step {repeats}"] = self.settings.repeat_penalty
        if empty:
            costs["returned nothing"] = self.settings.empty_penalty
        cost = sum(costs.values())
        reason = "; ".join(costs) or "no error, repeat or empty result"
        return StepScore(0.0 - cost, 8.0**-cost, reason, blame=cost + 0.01, blame_reason=reason)


def _score_run(
    run: Trajectory, score_step: Callable[[bool, int | None, bool], StepScore]
) -> list[StepScore]:
    scores = [_UNREACHED] * len(run.steps)
    first_made: dict[str, int] = {}
    for step in facts_of(run):
        scores[step.index] = score_step(step.failed, first_made.get(step.key), step.empty)
        first_made.setdefault(step.key, step.index)
    return scores
