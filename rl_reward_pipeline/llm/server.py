"""A model behind an OpenAI-compatible server."""

import re

from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.connection import Connection
from rl_reward_pipeline.llm.prompts import LanguageModel, NoAnswerError, Prompt
from rl_reward_pipeline.llm.settings import LanguageModelSettings

_WORD = re.compile(r"\w+|[^\w\s]+")
_LEAST_TOKENS_PER_WORD = 0.6
_SMALLEST_CONTEXT = 256  # a count below this is a placeholder, or leaves out a cached prefix
_USUAL_CONTEXTS = {size - spare for size in (2048, 4096, 8192, 16384, 32768) for spare in (0, 1)}


class ServerModel(LanguageModel):
    def __init__(self, settings: LanguageModelSettings, budget: Budget) -> None:
        self._connection = Connection(settings, budget)
        self.identity = (settings.base_url, settings.model)
        self.description = f"{settings.model} at {settings.base_url}"
        self.concurrency = settings.concurrency

    def reply(self, prompt: Prompt) -> str:
        completion = self._connection.complete(prompt)
        if _was_truncated(prompt, completion.prompt_tokens):
            raise NoAnswerError(
                f"the server read only {completion.prompt_tokens:,} tokens of a prompt of about "
                f"{prompt.estimated_tokens:,}: set context_tokens to the server's context"
            )
        return completion.finished_text()

    def stop(self) -> None:
        self._connection.give_up("the run was interrupted")


def _was_truncated(prompt: Prompt, tokens_read: int) -> bool:
    """Ollama drops what does not fit without saying so; only its count of tokens tells."""
    if tokens_read in _USUAL_CONTEXTS and prompt.estimated_tokens > tokens_read:
        return True
    words = sum(len(_WORD.findall(message["content"])) for message in prompt.messages)
    return _SMALLEST_CONTEXT <= tokens_read < _LEAST_TOKENS_PER_WORD * words
