"""The adapters and the optimizer's state, saved so that an interrupted training can go on."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from rl_reward_pipeline.core.files import atomic_path
from rl_reward_pipeline.scorers.implicit_prm.adapters import AdaptedModel

_OPTIMIZER = "optimizer/"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    path: Path
    training_id: str  # covers the settings, the base model and the runs
    model: AdaptedModel
    optimizer: torch.optim.Optimizer

    def save(self, updates_done: int) -> None:
        tensors = self.model.weights()
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{_OPTIMIZER}{index}/{name}": part.cpu() for name, part in state.items()}
        with atomic_path(self.path) as partial:
            save_file(tensors, partial, {self.training_id: str(updates_done)})

    def restore(self) -> int:
        """How many updates are done: 0 if the file is absent, damaged or another training's."""
        try:
            with safe_open(self.path, "pt") as saved:
                updates_done = int(saved.metadata()[self.training_id])
            tensors = load_file(self.path)
        except (OSError, SafetensorError, KeyError):
            return 0
        self.model.load(tensors)
        state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            if key.startswith(_OPTIMIZER):
                _, index, name = key.split("/")
                state[int(index)][name] = tensor
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        return updates_done
