"""Log-ratios of a fold's PRM to the reference, with the reference's work cached."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import safetensors.torch
import torch
from torch import Tensor

from rl_reward_pipeline.core.cache import Cache
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.llm.local.batches import Batch, Window
from rl_reward_pipeline.scorers.implicit_prm.adapters import AdaptedModel, Reading
from rl_reward_pipeline.scorers.implicit_prm.windows import WindowedRun

_STATE_BYTES_KEY = digest("implicit_prm", "bytes of states")


class LogRatios:
    """Reference log-probabilities are always cached; the far larger states while there is room."""

    def __init__(self, model: AdaptedModel, cache: Cache, batch_tokens: int, room: int) -> None:
        self._model = model
        self._cache = cache
        self._batch_tokens = batch_tokens
        self._room = room

    def batches(self, runs: Sequence[WindowedRun]) -> list[Batch]:
        """Known windows are batched apart, so that a new one does not undo their saving."""
        keys = {window: self._key("log_probs", window) for run in runs for window in run.windows}
        cached = self._cache.get(keys.values())
        return [
            batch
            for known in (True, False)
            for batch in self._model.reader.batches(
                (window for window, key in keys.items() if (key in cached) == known),
                self._batch_tokens,
            )
        ]

    def of(
        self, batch: Batch, runs: Sequence[WindowedRun], folds: Iterable[int]
    ) -> Iterator[dict[Window, Tensor]]:
        """For each fold in turn, the log-ratio of each scored token of the batch."""
        reference, states = self._cached("log_probs", batch), None
        if reference is None:
            reading = self._model.read_as_reference(batch)
            self._remember(batch, reading, runs)
            reference, states = reading.log_probs, reading.states
        elif by_window := self._cached("states", batch):
            added = zip(batch.windows, batch.shared, strict=True)
            states = torch.cat([by_window[window][shared:] for window, shared in added])[None]
        for fold in folds:
            reading = self._model.read_as_prm(batch, fold, states)
            states = reading.states
            yield {window: found - reference[window] for window, found in reading.log_probs.items()}

    def _key(self, kind: str, window: Window) -> str:
        reader = self._model.reader
        depth = self._model.shared_layers if kind == "states" else None
        base = (reader.fingerprint, str(reader.network.dtype))
        return digest("implicit_prm", kind, base, depth, window)

    def _cached(self, kind: str, batch: Batch) -> Mapping[Window, Tensor] | None:
        keys = {window: self._key(kind, window) for window in batch.windows}
        found = self._cache.get(keys.values())
        if len(found) < len(keys):
            return None
        device = self._model.reader.network.device
        return {
            window: safetensors.torch.load(found[key])[kind].to(device)
            for window, key in keys.items()
        }

    def _remember(self, batch: Batch, reading: Reading, runs: Sequence[WindowedRun]) -> None:
        used = int(self._cache.get([_STATE_BYTES_KEY]).get(_STATE_BYTES_KEY, b"0"))
        used += sum(map(len, batch.paths)) * reading.states[0, 0].nbytes
        owners = {window: run.run.task_id for run in runs for window in run.windows}
        for window, path in zip(batch.windows, batch.paths, strict=True):
            tensors = {"log_probs": reading.log_probs[window]}
            if used <= self._room:
                tensors["states"] = reading.states[0, torch.from_numpy(path)]
            entries = {
                self._key(kind, window): safetensors.torch.save({kind: tensor.cpu().clone()})
                for kind, tensor in tensors.items()
            }
            self._cache.put(owners[window], entries)
        if used <= self._room:
            self._cache.put("", {_STATE_BYTES_KEY: str(used).encode()})
