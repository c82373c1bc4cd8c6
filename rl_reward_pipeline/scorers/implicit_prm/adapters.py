"""One base model that is the reference with its adapters off, and a fold's PRM with one on.

LoRA adapts only the top layers. The layers below give the same states to the reference and to
every fold, so they run once, and training never goes back through them.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from rl_reward_pipeline.core.hashing import FOLDS
from rl_reward_pipeline.llm.local.batches import Batch, Window
from rl_reward_pipeline.llm.local.reader import Reader
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings


@dataclass(frozen=True, slots=True)
class Reading:
    log_probs: Mapping[Window, Tensor]
    states: Tensor  # (1, rows, width): what enters the lowest adapted layer


class AdaptedModel:
    def __init__(self, settings: ImplicitPrmSettings) -> None:
        self.reader = Reader(settings.model, allow_bf16=settings.allow_bf16)
        name, layers = _decoder_layers(self.reader.network)
        self.shared_layers = max(0, len(layers) - settings.adapted_layers)
        self._lower, self._lowest_adapted = layers[: self.shared_layers], layers[self.shared_layers]
        targets = {
            path: module
            for index in range(self.shared_layers, len(layers))
            for path, module in layers[index].named_modules(prefix=f"{name}.{index}")
            if isinstance(module, nn.Linear | Conv1D)
        }
        config = LoraConfig(
            r=settings.lora_rank,
            lora_alpha=2 * settings.lora_rank,
            target_modules=list(targets),
            fan_in_fan_out=any(isinstance(module, Conv1D) for module in targets.values()),
        )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            self._peft = get_peft_model(self.reader.network, config, adapter_name=_adapter(0))
            for fold in range(1, FOLDS):
                self._peft.add_adapter(_adapter(fold), config)
        self._peft.eval()
        self.parameters: dict[str, nn.Parameter] = {
            name: weight for name, weight in self._peft.named_parameters() if ".lora_" in name
        }
        for weight in self.parameters.values():
            weight.data = weight.data.float()  # small updates would vanish in bf16
        self.untrained = self.weights()

    def parameters_of(self, fold: int) -> list[nn.Parameter]:
        return [weight for name, weight in self.parameters.items() if f".{_adapter(fold)}." in name]

    def weights(self) -> dict[str, Tensor]:
        """A copy of every fold's adapter."""
        return {name: weight.detach().cpu().clone() for name, weight in self.parameters.items()}

    @torch.no_grad()
    def load(self, weights: Mapping[str, Tensor]) -> None:
        for name, weight in self.parameters.items():
            weight.copy_(weights[name])

    @torch.no_grad()
    def read_as_reference(self, batch: Batch) -> Reading:
        with self._peft.disable_adapter():
            return self._read(batch, None)

    def read_as_prm(self, batch: Batch, fold: int, states: Tensor | None) -> Reading:
        """Given the `states` of an earlier reading of this batch, only the top layers run."""
        self._peft.set_adapter(_adapter(fold))
        return self._read(batch, states)

    def _read(self, batch: Batch, states: Tensor | None) -> Reading:
        entered: list[Tensor] = []

        def enter(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            entered.append(inputs[0] if states is None else states)
            return entered[0], *inputs[1:]

        skipped = nn.ModuleList() if states is None else self._lower
        with self._lowest_adapted.register_forward_pre_hook(enter), _skipping(skipped):
            return Reading(self.reader.log_probs(batch), entered[0])


def _adapter(fold: int) -> str:
    return f"fold{fold}"


def _decoder_layers(network: Any) -> tuple[str, Any]:
    count = network.config.get_text_config().num_hidden_layers
    inside = set(network.get_decoder().modules())
    return next(
        (name, module)
        for name, module in network.named_modules()
        if isinstance(module, nn.ModuleList) and len(module) == count and module in inside
    )


@contextmanager
def _skipping(layers: nn.ModuleList) -> Iterator[None]:
    for layer in layers:
        layer.forward = lambda hidden, *args, **kwargs: hidden
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
