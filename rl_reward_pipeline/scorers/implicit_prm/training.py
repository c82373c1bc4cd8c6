"""Training every fold's adapter in one pass, each on the other folds' runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import monotonic

import torch
from torch import Tensor

from rl_reward_pipeline.core.hashing import digest, fold_of
from rl_reward_pipeline.llm.local.batches import Batch, Window
from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.implicit_prm.adapters import AdaptedModel
from rl_reward_pipeline.scorers.implicit_prm.checkpoint import Checkpoint
from rl_reward_pipeline.scorers.implicit_prm.log_ratios import LogRatios
from rl_reward_pipeline.scorers.implicit_prm.objective import outcome_loss
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline.scorers.implicit_prm.windows import WindowedRun

_MAX_GRADIENT_NORM = 10.0

Update = Sequence[WindowedRun]
"""The runs of one optimizer step, all of one fold."""


@dataclass(frozen=True, slots=True)
class Trainer:
    model: AdaptedModel
    ratios: LogRatios
    settings: ImplicitPrmSettings
    services: ScorerServices

    def fit(self, runs_by_fold: Sequence[Sequence[WindowedRun]], folds: Sequence[int]) -> None:
        """Leave the adapters of `folds` trained in the model."""
        self.model.load(self.model.untrained)
        optimizer = torch.optim.AdamW(
            self.model.parameters.values(), lr=self.settings.learning_rate, weight_decay=0.0
        )
        updates = self._schedule(runs_by_fold)
        checkpoint = self._checkpoint(runs_by_fold, optimizer)
        resumed = checkpoint.restore() if checkpoint else 0
        verb = "resuming" if resumed else "training"
        self.services.notify(f"implicit_prm: {verb} at update {resumed + 1} of {len(updates)}")
        saved_at = monotonic()
        for done, update in enumerate(updates[resumed:], start=resumed + 1):
            own_fold = fold_of(update[0].run.family_id)
            optimizer.zero_grad()
            self._add_gradients(update, [fold for fold in folds if fold != own_fold])
            for fold in folds:
                torch.nn.utils.clip_grad_norm_(self.model.parameters_of(fold), _MAX_GRADIENT_NORM)
            optimizer.step()
            if monotonic() - saved_at >= self.settings.checkpoint_seconds:
                if checkpoint:
                    checkpoint.save(done)
                self.services.notify(f"implicit_prm: {done} of {len(updates)} updates done")
                saved_at = monotonic()
        if checkpoint:
            checkpoint.path.unlink(missing_ok=True)

    def _schedule(self, runs_by_fold: Sequence[Sequence[WindowedRun]]) -> list[Update]:
        """Shuffled by hash, so the order of two updates depends on no third."""
        size = self.settings.runs_per_update
        updates = [
            runs[start : start + size]
            for runs in runs_by_fold
            for start in range(0, len(runs), size)
        ]
        return [
            update
            for epoch in range(self.settings.epochs)
            for update in sorted(updates, key=lambda runs: digest(epoch, runs[0].run.id))
        ]

    def _checkpoint(
        self, runs_by_fold: Sequence[Sequence[WindowedRun]], optimizer: torch.optim.Optimizer
    ) -> Checkpoint | None:
        if self.services.checkpoint_dir is None:
            return None
        history = [
            [digest(run.run.id, run.run.succeeded, run.windows) for run in runs]
            for runs in runs_by_fold
        ]
        training_id = digest(self.settings.fingerprint(), self.model.reader.fingerprint, history)
        path = self.services.checkpoint_dir / "implicit_prm.safetensors"
        return Checkpoint(path, training_id, self.model, optimizer)

    def _add_gradients(self, runs: Update, folds: Sequence[int]) -> None:
        """The exact gradient, with the graph of only one batch in memory at a time.

        A run's loss needs the sum over all its windows. Where they lie in several batches, the
        others' parts are computed first and enter as constants.
        """
        batches = self.ratios.batches(runs)
        known: dict[int, dict[Window, Tensor]] = {fold: {} for fold in folds}
        with torch.no_grad():
            for batch in (batch for batch in batches if _splits_a_run(batch, runs)):
                for fold, found in zip(folds, self.ratios.of(batch, runs, folds), strict=True):
                    known[fold] |= found
        for batch in batches:
            present = [run for run in runs if not set(run.windows).isdisjoint(batch.windows)]
            for fold, found in zip(folds, self.ratios.of(batch, runs, folds), strict=True):
                loss = self._loss(present, known[fold] | found) * len(present) / len(runs)
                torch.autograd.backward(loss)

    def _loss(self, runs: Update, ratios: Mapping[Window, Tensor]) -> Tensor:
        sums = torch.stack([torch.cat([ratios[w] for w in run.windows]).sum() for run in runs])
        outcomes = sums.new_tensor([run.run.succeeded for run in runs])
        return outcome_loss(sums, outcomes, self.settings.beta)


def _splits_a_run(batch: Batch, runs: Update) -> bool:
    held = set(batch.windows)
    return any(len({window in held for window in run.windows}) == 2 for run in runs)
