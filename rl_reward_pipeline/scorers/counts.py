"""Novelty from counts: a kind that n earlier tasks had is worth 1 / sqrt(1 + n)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import ClassVar, Literal

import msgspec
from pydantic import Field

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import StepScore, Task
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores
from rl_reward_pipeline.scorers.kinds import history_runs, step_kind, task_kind

NOT_REACHED = StepScore.unscored("the step was never reached")
NO_HISTORY = StepScore.unscored("there is no history of other tasks to compare with")
_ALL_TASKS = "all"


class CountsSettings(Settings):
    task_weight: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="The share of novelty that comes from the task's kind, not the step's.",
    )


class CountsScorer(Scorer):
    """The model holds, for each kind, how many tasks of each fold had it."""

    name: ClassVar[str] = "counts"
    version: ClassVar[int] = 2
    measures: ClassVar[Literal["quality", "novelty"]] = "novelty"
    settings_class = CountsSettings
    settings: CountsSettings

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * FOLDS)
        for task in tasks:
            runs = history_runs(task)
            if not runs:
                continue
            kinds = {step_kind(s) for run in runs for s in run.steps if s.status != "not_reached"}
            keys = {_key("step", kind) for kind in kinds}
            keys |= {_key("task", task_kind(run)) for run in runs}
            fold = fold_of(task[0].family_id)
            for key in (_ALL_TASKS, *keys):
                counts[key][fold] += 1
        seen = sum(counts[_ALL_TASKS])
        return ScorerModel(
            msgspec.json.encode(counts, order="deterministic"),
            f"{counted(len(counts) - 1, 'kind')} of task and step in {counted(seen, 'task')}",
            {"tasks": seen},
        )

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        counts = _decode(model.data)

        def seen(key: str, fold: int) -> int:
            return sum(counts[key]) - counts[key][fold] if key in counts else 0

        @cache
        def novelty(of_task: str, of_step: str, fold: int) -> StepScore:
            history = seen(_ALL_TASKS, fold)
            if not history:
                return NO_HISTORY
            like_task, like_step = (
                seen(_key("task", of_task), fold),
                seen(_key("step", of_step), fold),
            )
            value = self.settings.task_weight / (1 + like_task) ** 0.5
            value += (1 - self.settings.task_weight) / (1 + like_step) ** 0.5
            reason = (
                f"of {counted(history, 'other task')}, {like_step:,} had a step like this "
                f"({of_step}) and {like_task:,} were of this kind ({of_task})"
            )
            return StepScore(value, value, reason)

        scores: Scores = {}
        for task in tasks:
            fold = fold_of(task[0].family_id)
            for run in task:
                kind = task_kind(run)
                scores[run.id] = own = [NOT_REACHED] * len(run.steps)
                for step in facts_of(run):
                    own[step.index] = novelty(kind, step_kind(step.logged, step.call), fold)
        return scores


@lru_cache(maxsize=4096)
def _key(level: str, kind: str) -> str:
    """A hash, so that the model holds no text of the logs."""
    return digest(level, kind)[:12]


@lru_cache(maxsize=2)
def _decode(data: bytes) -> dict[str, list[int]]:
    return msgspec.json.decode(data, type=dict[str, list[int]]) if data else {}
