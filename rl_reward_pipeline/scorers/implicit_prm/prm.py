"""The implicit PRM in memory: trained on outcomes, and asked for each step's log-ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

import safetensors.torch
import torch

from rl_reward_pipeline.core.hashing import digest, fold_of
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.llm.local.batches import Window
from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.implicit_prm.adapters import AdaptedModel
from rl_reward_pipeline.scorers.implicit_prm.log_ratios import LogRatios
from rl_reward_pipeline.scorers.implicit_prm.objective import outcome_loss, pair_accuracy
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline.scorers.implicit_prm.training import Trainer
from rl_reward_pipeline.scorers.implicit_prm.windows import WindowedRun, windowed

_PROGRESS_SECONDS = 60
_TRAINED_FOLDS = "trained_folds/"


@dataclass(frozen=True, slots=True)
class StepRatio:
    total: float  # over the tokens that the agent wrote
    tokens: int
    out_of_view: int  # earlier tokens of the run that its window did not hold


class ImplicitPrm:
    def __init__(self, settings: ImplicitPrmSettings, services: ScorerServices) -> None:
        self._settings = settings
        self._services = services
        self.adapted = AdaptedModel(settings)
        self.window_tokens = min(settings.window_tokens, self.adapted.reader.context_limit)
        self.trained_folds: Sequence[int] = ()
        room = settings.state_cache_mb * 2**20
        self._ratios = LogRatios(self.adapted, services.cache, settings.batch_tokens, room)
        shapes = {name: tuple(weight.shape) for name, weight in self.adapted.parameters.items()}
        # In a tensor's name, since safetensors writes its own metadata in no fixed order.
        self._folds_key = _TRAINED_FOLDS + digest(self.adapted.reader.fingerprint, shapes)

    def windowed(self, run: Trajectory) -> WindowedRun:
        return windowed(run, self.adapted.reader.encode, self.window_tokens)

    def train(self, runs_by_fold: Sequence[Sequence[Trajectory]], folds: Sequence[int]) -> bytes:
        """All folds' adapters, as safetensors."""
        prepared = [
            [run for run in map(self.windowed, runs) if run.windows] for runs in runs_by_fold
        ]
        Trainer(self.adapted, self._ratios, self._settings, self._services).fit(prepared, folds)
        self.trained_folds = folds
        tensors = self.adapted.weights() | {self._folds_key: torch.tensor(folds)}
        return safetensors.torch.save(tensors)

    def load(self, data: bytes) -> bool:
        """False if the adapters were made for another base model."""
        tensors = safetensors.torch.load(data)
        fits = self._folds_key in tensors
        self.trained_folds = tensors[self._folds_key].tolist() if fits else ()
        if fits:
            self.adapted.load(tensors)
        return fits

    @torch.no_grad()
    def step_ratios(self, runs: Sequence[Trajectory]) -> dict[str, list[StepRatio]]:
        """By trajectory id, for the runs whose fold has a trained adapter."""
        found: dict[str, list[StepRatio]] = {}
        for fold in self.trained_folds:
            own = [self.windowed(run) for run in runs if fold_of(run.family_id) == fold]
            ratios = self._token_ratios(own, fold)
            for run in own:
                tokens = torch.cat([torch.zeros(0), *(ratios[window] for window in run.windows)])
                steps = torch.split(tokens, list(run.written)) if run.written else ()
                found[run.run.id] = [
                    StepRatio(float(step.sum()), len(step), out_of_view)
                    for step, out_of_view in zip(steps, run.out_of_view, strict=True)
                ]
        return found

    def held_out(self, tasks: Sequence[Task]) -> tuple[list[float], list[float]]:
        """Each task's loss, and the pair accuracy of those with both outcomes."""
        found = self.step_ratios([run for task in tasks for run in task])
        losses, accuracies = [], []
        for task in tasks:
            sums = [sum((step.total for step in found.get(run.id, ())), 0.0) for run in task]
            outcomes = [float(bool(run.succeeded)) for run in task]
            loss = outcome_loss(torch.tensor(sums), torch.tensor(outcomes), self._settings.beta)
            losses.append(float(loss))
            if len(set(outcomes)) > 1:
                accuracies.append(pair_accuracy(sums, outcomes))
        return losses, accuracies

    def _token_ratios(self, runs: Sequence[WindowedRun], fold: int) -> dict[Window, torch.Tensor]:
        ratios: dict[Window, torch.Tensor] = {}
        batches = self._ratios.batches(runs)
        told_at = monotonic()
        for done, batch in enumerate(batches, start=1):
            (found,) = self._ratios.of(batch, runs, [fold])
            ratios |= {window: tokens.cpu() for window, tokens in found.items()}
            if monotonic() - told_at >= _PROGRESS_SECONDS:
                self._services.notify(f"implicit_prm: fold {fold}, batch {done} of {len(batches)}")
                told_at = monotonic()
        return ratios
