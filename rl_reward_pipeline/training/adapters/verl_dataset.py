"""For verl's fine-tuning: the `verl-sft` export under any model's own chat template."""

import json
from itertools import takewhile
from typing import Any

from rl_reward_pipeline.training.adapters.versions import require

require("verl")  # first, so that a missing or old verl is named rather than an import that fails

import torch  # noqa: E402
from verl.utils.dataset.multiturn_sft_dataset import MultiTurnSFTDataset  # noqa: E402

__all__ = ["ChatDataset"]


class ChatDataset(MultiTurnSFTDataset):  # type: ignore[misc]
    """Gives the template calls and tools as objects, which a Parquet column cannot hold."""

    def _read_files_and_process(self) -> None:
        super()._read_files_and_process()
        self.tools = [json.loads(text) or None for text in self.dataframe["tools_json"]]

    def _build_messages(self, example: dict[str, Any]) -> Any:
        messages = json.loads(example["messages_json"])
        return super()._build_messages(example | {self.messages_key: messages})

    def _process_single_message(
        self, index: int, message: dict[str, Any], full_message: list[Any], **options: Any
    ) -> Any:
        """verl renders each message alone, but how a result opens depends on its neighbours.

        So the first of a step's results stands for them all, and is rendered after a user's turn.
        """
        if message["role"] != "tool" or index == 0:
            return super()._process_single_message(index, message, full_message, **options)
        ids: list[int] = []
        if full_message[index - 1]["role"] != "tool":
            results = takewhile(lambda one: one["role"] == "tool", full_message[index:])
            before = [{"role": "user", "content": ""}]
            ids = self._ids([*before, *results])[len(self._ids(before)) :]
        tokens = torch.tensor(ids, dtype=torch.long)
        return tokens, torch.zeros_like(tokens), torch.ones_like(tokens), {}

    def _ids(self, messages: list[Any]) -> list[int]:
        options = {**self.apply_chat_template_kwargs, "return_dict": False}
        return list(self.tokenizer.apply_chat_template(messages, **options))
