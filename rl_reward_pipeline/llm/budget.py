"""The calls and tokens that one run may spend."""

import sys
from collections.abc import Mapping
from threading import Lock

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.settings import LanguageModelSettings


class Budget:
    def __init__(self, calls: int, tokens: int) -> None:
        self.calls_left = calls
        self.tokens_left = tokens
        self._lock = Lock()

    @classmethod
    def of(cls, settings: LanguageModelSettings) -> "Budget":
        return cls(settings.max_calls, settings.max_tokens)

    @classmethod
    def as_set(cls, settings: LanguageModelSettings) -> "Budget":
        """Without the defaults, which are there to stop spending that nobody has looked at."""
        limits = settings.model_dump(exclude_unset=True)
        return cls(limits.get("max_calls", sys.maxsize), limits.get("max_tokens", sys.maxsize))

    def __str__(self) -> str:
        tokens = counted(max(0, self.tokens_left), "token")
        return f"{counted(self.calls_left, 'call')} and {tokens}"

    def affordable(self, costs: Mapping[str, int]) -> list[str]:
        """The calls that surely fit, given the most tokens that each can cost. Earlier ones win."""
        chosen: list[str] = []
        tokens = self.tokens_left
        for key, cost in costs.items():
            if len(chosen) < self.calls_left and cost <= tokens:
                chosen.append(key)
                tokens -= cost
        return chosen

    def exhausted(self) -> NoAnswerError:
        key = "max_calls" if self.calls_left < 1 else "max_tokens"
        return NoAnswerError(f"this run's budget is spent: run again, or raise {key}")

    def reserve(self, tokens: int) -> None:
        """Take one call and the most that it can cost, before it is made."""
        with self._lock:
            if self.calls_left < 1 or self.tokens_left < tokens:
                raise self.exhausted()
            self.calls_left -= 1
            self.tokens_left -= tokens

    def settle(self, reserved: int, spent: int) -> None:
        with self._lock:
            self.tokens_left += reserved - spent
