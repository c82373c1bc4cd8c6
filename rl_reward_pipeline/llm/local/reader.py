"""A language model that reads batches and says how likely their scored tokens were."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.llm.local.attention import TREE_ATTENTION
from rl_reward_pipeline.llm.local.batches import Batch, Window, batches
from rl_reward_pipeline.llm.local.hardware import lay_out_for_speed
from rl_reward_pipeline.llm.local.loading import context_limit, load, weights_fingerprint

_HEAD_ROWS = 128  # logits exist for this many tokens at a time, whatever the vocabulary
_PROBES = ("Run the tests and then report.", "Run the linter before the tests.", "ls -l /tmp")


class Reader:
    def __init__(self, source: str, *, allow_bf16: bool = True) -> None:
        self.network, self.tokenizer = load(source, allow_bf16=allow_bf16)
        self.fingerprint = weights_fingerprint(self.network)
        lay_out_for_speed(self.network)
        self.context_limit = context_limit(self.network)
        self._packs = False
        self._choose_attention(source)

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Tokens for each text. One that spells a control token gets ordinary tokens."""
        encoded = self.tokenizer(
            texts, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def batches(self, windows: Iterable[Window], max_rows: int) -> Iterator[Batch]:
        return batches(windows, max_rows if self._packs else 0)

    def log_probs(self, batch: Batch) -> dict[Window, Tensor]:
        """For each window, the log-probability of each scored token, in float32."""
        device = self.network.device
        tokens, positions = (torch.from_numpy(part).to(device)[None] for part in batch.rows())
        inputs: dict[str, object] = {"input_ids": tokens, "use_cache": False}
        if self._packs:
            paths = (torch.from_numpy(path).to(device) for path in batch.paths)
            branches = list(zip(paths, batch.shared, strict=True))
            inputs |= {"position_ids": positions, "branches": branches}
        hidden = self.network.base_model(**inputs).last_hidden_state[0]

        predictions = torch.from_numpy(batch.predictions()).to(device)
        distinct, places = torch.unique(predictions, dim=0, return_inverse=True)
        found = torch.cat(
            [
                self._head(hidden[part[:, 0]], part[:, 1])
                for part in torch.split(distinct, _HEAD_ROWS)
            ]
        )
        counts = [len(window.scored) for window in batch.windows]
        return dict(zip(batch.windows, torch.split(found[places], counts), strict=True))

    def _head(self, hidden: Tensor, targets: Tensor) -> Tensor:
        detached = hidden.detach().requires_grad_(hidden.requires_grad)
        logits = self.network.get_output_embeddings()(detached).float()
        found = -torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        if not hidden.requires_grad:
            return found
        # Taking the head's gradient now frees the logits, which would otherwise all be kept.
        (slope,) = torch.autograd.grad(found.sum(), detached)
        return found.detach() + ((hidden - hidden.detach()) * slope).sum(-1)

    @torch.no_grad()
    def _choose_attention(self, source: str) -> None:
        """Use the quickest way of reading that agrees with the model's own forward pass."""
        probes = [
            Window(tuple(tokens), tuple(range(1, len(tokens))))
            for tokens in self.encode(list(_PROBES))
        ]
        expected = {window: self._own_log_probs(window) for window in probes}
        own_attention = self.network.config._attn_implementation
        choices = [TREE_ATTENTION] if self.network.is_backend_compatible() else []
        for attention in (*choices, own_attention):
            self.network.set_attn_implementation(attention)
            self._packs = attention == TREE_ATTENTION
            if self._agrees(expected) and (not self._packs or self._keeps_windows_apart()):
                return
        raise UsageError(
            f"{source} changes its logits after the output head, which is not supported: "
            "choose a model of the Llama, SmolLM, Qwen or Mistral kind"
        )

    def _own_log_probs(self, window: Window) -> Tensor:
        tokens = torch.tensor(window.tokens, device=self.network.device)
        logits = self.network(input_ids=tokens[None], use_cache=False).logits[0, :-1].float()
        return -torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="none")

    def _agrees(self, expected: dict[Window, Tensor]) -> bool:
        tolerance = 1e-3 if self.network.dtype == torch.float32 else 0.15
        try:
            gaps = [
                found - expected[window]
                for batch in self.batches(expected, max_rows=1024)
                for window, found in self.log_probs(batch).items()
            ]
        except TypeError:  # the architecture does not pass the branches on to its attention
            return False
        return bool(torch.cat(gaps).abs().mean() < tolerance)

    def _keeps_windows_apart(self) -> bool:
        """A convolution mixes neighbouring rows. bf16's rounding can hide that, but not a NaN."""
        spoiled, sound = Window((0, 0, 0), (2,)), Window((1, 1, 1), (1, 2))
        (batch,) = self.batches([spoiled, sound], max_rows=1024)

        def spoil(layer: torch.nn.Module, inputs: tuple[Tensor], embedded: Tensor) -> Tensor:
            return embedded.masked_fill(inputs[0][..., None] == 0, torch.nan)

        with self.network.get_input_embeddings().register_forward_hook(spoil):
            return bool(self.log_probs(batch)[sound].isfinite().all())
