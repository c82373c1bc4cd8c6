"""A chat model in this process."""

from typing import Any

import torch
from jinja2 import TemplateError

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.local.loading import context_limit, load, weights_fingerprint
from rl_reward_pipeline.llm.prompts import (
    LanguageModel,
    Messages,
    NoAnswerError,
    Prompt,
    without_system_role,
)


class LocalChat(LanguageModel):
    """Writes its reply, always taking the likeliest token."""

    def __init__(self, source: str, reply_tokens: int, budget: Budget) -> None:
        self._network, self._tokenizer = load(source)
        self._reply_tokens = reply_tokens
        self._budget = budget
        self.identity = (weights_fingerprint(self._network), self._tokenizer.chat_template)
        self.description = f"{source} in this process"

    @torch.no_grad()
    def reply(self, prompt: Prompt) -> str:
        tokens = chat_tokens(self._tokenizer, prompt.messages)
        most = len(tokens) + self._reply_tokens
        require_room(most, context_limit(self._network))
        self._budget.reserve(most)
        inputs = torch.tensor([tokens], device=self._network.device)
        (output,) = self._network.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=self._reply_tokens,
            do_sample=False,
        )
        self._budget.settle(most, len(output))
        if len(output) == most:
            raise NoAnswerError("the model's reply was cut off: raise reply_tokens")
        return str(self._tokenizer.decode(output[len(tokens) :], skip_special_tokens=True))


def chat_tokens(tokenizer: Any, messages: Messages) -> list[int]:
    """The messages in the model's own template. Some, such as Gemma's, have no system role."""
    source = tokenizer.name_or_path
    if not tokenizer.chat_template:
        raise UsageError(f"{source} has no chat template: set local_model to a chat model")
    problem = "it leaves out the instructions"
    for turns in (messages, without_system_role(messages)):
        try:
            text = tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            problem = shorten(str(error), 160)
            continue
        if messages[0]["content"].strip() in text:
            return list(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
    raise UsageError(f"{source} has a chat template that cannot be used ({problem})")


def require_room(tokens: int, limit: int) -> None:
    if tokens > limit:
        raise NoAnswerError(
            f"prompt and reply need {tokens:,} tokens, more than the model's {limit:,}: "
            "lower context_tokens"
        )
