"""The `implicit_prm` scorer. A step's value is its log-ratio under the PRM and the reference."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from rl_reward_pipeline.core.facts.steps import NOT_REACHED
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Step, StepScore, Task, group_tasks
from rl_reward_pipeline.llm.local.extra import require_models_extra
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices, Scores
from rl_reward_pipeline.scorers.implicit_prm.sampling import trainable_folds, training_runs
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.implicit_prm.prm import ImplicitPrm, StepRatio

_TOO_LITTLE = (
    "not trained: it needs successes and failures of other tasks, and the accuracy filter drops "
    "a task whose attempts nearly all pass or all fail"
)
_NEVER_RAN = StepScore.unscored(NOT_REACHED)
_OTHER_BASE = "the adapters were trained on another base model: train again with `run --retrain`"


class ImplicitPrmScorer(Scorer):
    name = "implicit_prm"
    version = 1
    settings_class = ImplicitPrmSettings

    def __init__(self, settings: ImplicitPrmSettings, services: ScorerServices) -> None:
        require_models_extra("the implicit_prm scorer")
        self._settings = settings
        self._services = services

    @cached_property
    def _prm(self) -> "ImplicitPrm":
        self._services.notify(f"implicit_prm: loading {self._settings.model}")
        from rl_reward_pipeline.scorers.implicit_prm.prm import ImplicitPrm

        return ImplicitPrm(self._settings, self._services)

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        runs_by_fold = training_runs(tasks, self._settings)
        folds = trainable_folds(runs_by_fold)
        if not folds:
            return ScorerModel(summary=_TOO_LITTLE)
        data = self._prm.train(runs_by_fold, folds)
        runs = [run for runs in runs_by_fold for run in runs]
        losses, accuracies = self._prm.held_out(group_tasks(runs))
        figures = {"runs": len(runs), "held_out_loss": fmean(losses)}
        if accuracies:
            figures["held_out_pair_accuracy"] = fmean(accuracies)
        if not all(map(math.isfinite, figures.values())):
            return ScorerModel(summary="not trained: training diverged, so lower learning_rate")
        summary = (
            f"{counted(len(folds), 'LoRA adapter')} on {self._settings.model}, from "
            f"{counted(len(runs), 'run')} of {counted(len(losses), 'task')}"
        )
        return ScorerModel(data, summary, figures)

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        runs = [run for task in tasks for run in task]
        usable = bool(model.data) and self._prm.load(model.data)
        ratios = self._prm.step_ratios(runs) if usable else {}
        untrained = StepScore.unscored(_OTHER_BASE if model.data and not usable else _TOO_LITTLE)
        return {
            run.id: list(map(self._step_score, run.steps, ratios[run.id]))
            if run.id in ratios
            else [_NEVER_RAN if step.status == "not_reached" else untrained for step in run.steps]
            for run in runs
        }

    def held_out_losses(self, tasks: Sequence[Task], model: ScorerModel) -> list[float]:
        sample = group_tasks(run for runs in training_runs(tasks, self._settings) for run in runs)
        if not (model.data and self._prm.load(model.data)):
            return [math.log(2)] * len(sample)  # every log-ratio is 0
        return self._prm.held_out(sample)[0]

    def _step_score(self, step: Step, ratio: "StepRatio") -> StepScore:
        if step.status == "not_reached":
            return _NEVER_RAN
        if not ratio.tokens:
            return StepScore.unscored("the agent wrote nothing in this step")
        if not math.isfinite(ratio.total):
            return StepScore.unscored("the language model gave no finite log-probability")
        log_odds = self._settings.beta * ratio.total
        reason = (
            f"log-ratio {ratio.total:+.2f} over {counted(ratio.tokens, 'token')} that the agent "
            f"wrote: it moves the log-odds of success by {log_odds:+.2f}"
        )
        if ratio.out_of_view:
            reason += (
                f"; read in a window of {self._prm.window_tokens:,} tokens, with the start of the "
                f"prompt in place of the run's first {ratio.out_of_view:,}"
            )
        scaled = (1 + math.tanh(log_odds / 2)) / 2  # the sigmoid, without overflow
        return StepScore(ratio.total, scaled, reason, blame=1 - scaled, blame_reason=reason)
