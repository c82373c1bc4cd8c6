"""The calls and tokens that one run may spend."""

from threading import Lock

from rl_reward_pipeline.scorers.judge.questions import NoAnswerError


class Budget:
    def __init__(self, calls: int, tokens: int) -> None:
        self.calls_left = calls
        self.tokens_left = tokens
        self._lock = Lock()

    def reserve(self, tokens: int) -> None:
        """Take one call and the most that it can cost, before it is made."""
        with self._lock:
            if self.calls_left < 1 or self.tokens_left < tokens:
                key = "max_calls" if self.calls_left < 1 else "max_tokens"
                raise NoAnswerError(
                    f"this run's budget for the judge is spent: run again, or raise {key}"
                )
            self.calls_left -= 1
            self.tokens_left -= tokens

    def settle(self, reserved: int, spent: int) -> None:
        with self._lock:
            self.tokens_left += reserved - spent
