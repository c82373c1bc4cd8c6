"""The networks of RND (Burda et al., 2018) and ICM (Pathak et al., 2017), in RLeXplore's shape."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from rl_reward_pipeline.scorers.curiosity.states import ACTIONS, Transitions

_BATCH = 128
_LEARNING_RATE = 3e-3
_ENCODER_RATE = 1e-4
_FEWEST_UPDATES = 100  # a few passes over a short history would leave all of it novel
_SMALLEST_GOAL = 1e-3  # a state with no words has next to nothing to predict


class Curiosity(nn.Module, ABC):
    """Each method takes the columns of `Transitions`, as tensors."""

    @abstractmethod
    def errors(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor:
        """Upstream's raw reward for each step."""

    @abstractmethod
    def loss(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor: ...

    @abstractmethod
    def goal(self, after: Tensor) -> Tensor:
        """The features that the network tries to predict."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": self.parameters()}]

    def fit(self, history: Transitions, passes: int) -> None:
        columns = [torch.from_numpy(column) for column in history]
        count = len(history.actions)
        generator = torch.Generator().manual_seed(0)
        optimiser = torch.optim.Adam(self.parameter_groups(), _LEARNING_RATE, fused=True)
        batches = math.ceil(count / _BATCH)
        for _ in range(max(passes, math.ceil(_FEWEST_UPDATES / batches))):
            for batch in torch.randperm(count, generator=generator).tensor_split(batches):
                optimiser.zero_grad()
                torch.autograd.backward(self.loss(*(column[batch] for column in columns)))
                optimiser.step()

    def surprise(self, steps: Transitions) -> list[float]:
        """Each error over that of predicting nothing, which compares across folds and trainings."""
        before, actions, after = map(torch.from_numpy, steps)
        with torch.inference_mode():
            size = _mean_square(self.goal(after)).clamp(min=_SMALLEST_GOAL)
            relative = self.errors(before, actions, after) / size
        # The last digits of float32 vary with the number of threads.
        return [round(value, 4) for value in relative.tolist()]


class Rnd(Curiosity):
    """A predictor learns to imitate a frozen random network, and can only where it has been."""

    def __init__(self, width: int, hidden: int = 256, latent: int = 128) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(0)
        self.target = _two_layers(width, hidden, latent, generator).requires_grad_(False)
        self.predictor = _two_layers(width, hidden, latent, generator)

    def errors(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor:
        return _mean_square(self.predictor(after) - self.target(after))

    def loss(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor:
        # Upstream trains on `before`, which would leave every run's last state unseen.
        return self.errors(before, actions, after).mean()

    def goal(self, after: Tensor) -> Tensor:
        features: Tensor = self.target(after)
        return features


class Icm(Curiosity):
    """A forward model predicts the next state, in features that serve to recover the action."""

    def __init__(
        self, width: int, hidden: int = 256, latent: int = 128, actions: int = ACTIONS
    ) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(0)
        self.encoder = _two_layers(width, hidden, latent, generator)
        self.inverse_model = _two_layers(2 * latent, hidden, actions, generator)
        self.forward_model = _two_layers(latent + actions, hidden, latent, generator)
        self._actions = actions

    def errors(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor:
        return self._forward_errors(self.encoder(before), actions, self.encoder(after))

    def loss(self, before: Tensor, actions: Tensor, after: Tensor) -> Tensor:
        start, end = self.encoder(before), self.encoder(after)
        guesses = self.inverse_model(torch.cat([start, end], dim=1))
        inverse = nn.functional.cross_entropy(guesses, actions)
        return inverse + self._forward_errors(start, actions, end).mean()

    def parameter_groups(self) -> list[dict[str, Any]]:
        # At the others' rate the encoder forgets all but the action's kind, so that on a history
        # with few kinds every state looks alike and nothing is novel.
        models = [*self.inverse_model.parameters(), *self.forward_model.parameters()]
        return [{"params": models}, {"params": self.encoder.parameters(), "lr": _ENCODER_RATE}]

    def goal(self, after: Tensor) -> Tensor:
        features: Tensor = self.encoder(after)
        return features

    def _forward_errors(self, start: Tensor, actions: Tensor, end: Tensor) -> Tensor:
        chosen = nn.functional.one_hot(actions, self._actions)
        return _mean_square(self.forward_model(torch.cat([start, chosen], dim=1)) - end)


def save_folds(networks: Mapping[int, Curiosity]) -> bytes:
    tensors = {
        f"{fold}/{name}": tensor.half()
        for fold, network in networks.items()
        for name, tensor in network.state_dict().items()
    }
    return safetensors.torch.save(tensors)


def load_folds(data: bytes) -> dict[int, dict[str, Tensor]]:
    """Each trained fold's weights."""
    weights: dict[int, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load(data).items():
        fold, name = key.split("/")
        weights.setdefault(int(fold), {})[name] = tensor
    return weights


def _mean_square(rows: Tensor) -> Tensor:
    return rows.square().mean(dim=1)


def _two_layers(width: int, hidden: int, out: int, generator: torch.Generator) -> nn.Sequential:
    first, last = nn.Linear(width, hidden), nn.Linear(hidden, out)
    for layer in (first, last):
        nn.init.orthogonal_(layer.weight, math.sqrt(2), generator)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, nn.ReLU(), last)
