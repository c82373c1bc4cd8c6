"""The calls and tokens that one run may spend."""

from threading import Lock

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.llm.prompts import NoAnswerError


class Budget:
    def __init__(self, calls: int, tokens: int) -> None:
        self.calls_left = calls
        self.tokens_left = tokens
        self._lock = Lock()

    def __str__(self) -> str:
        tokens = counted(max(0, self.tokens_left), "token")
        return f"{counted(self.calls_left, 'call')} and {tokens}"

    def reserve(self, tokens: int) -> None:
        """Take one call and the most that it can cost, before it is made."""
        with self._lock:
            if self.calls_left < 1 or self.tokens_left < tokens:
                key = "max_calls" if self.calls_left < 1 else "max_tokens"
                raise NoAnswerError(f"this run's budget is spent: run again, or raise {key}")
            self.calls_left -= 1
            self.tokens_left -= tokens

    def settle(self, reserved: int, spent: int) -> None:
        with self._lock:
            self.tokens_left += reserved - spent
