"""Calls to an OpenAI-compatible server: retries, giving up, and the parameters that it accepts."""

import random
import re
from threading import Event
from time import monotonic
from typing import Any

import openai

from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.completions import Completion, read_completion
from rl_reward_pipeline.llm.prompts import NoAnswerError, Prompt
from rl_reward_pipeline.llm.replies import quoted
from rl_reward_pipeline.llm.settings import LanguageModelSettings

_CONNECT_SECONDS = 5.0
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30.0
_PATIENCE_SECONDS = 60.0  # a server that has answered nobody for this long is taken to be down
_UNANSWERED_LIMIT = 3  # so is one that was silent through all retries of this many questions

# What a 400 says when a server refuses a parameter, and so which one to do without.
_REFUSALS = {
    "max_tokens": re.compile(r"(?is)(unsupported|not supported).*max_completion_tokens"),
    "temperature": re.compile(r"(?i)temperature"),
    "json_schema": re.compile(r"(?i)response.format|json.?(schema|object)|grammar|structured"),
    "json_object": re.compile(r"(?i)response.format|json.?(object|mode)|grammar|structured"),
}
_FATAL_ADVICE = {
    401: "set api_key_env to the name of the variable that holds a valid key",
    403: "set api_key_env to the name of the variable that holds a valid key",
    404: "check base_url, which usually ends in /v1, and model",
}


class Connection:
    """Shared by the threads of one run. Once it has given up, every call fails at once."""

    def __init__(self, settings: LanguageModelSettings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        self._key = settings.api_key()
        timeout = settings.timeout_seconds
        self._client = openai.OpenAI(
            base_url=settings.base_url,
            api_key=self._key or "none",  # left out, the client would send $OPENAI_API_KEY
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=0,  # ours are counted in the budget
        )
        self._refused: frozenset[str] = frozenset()
        self._answered_at = 0.0
        self._unanswered = 0
        self._gave_up = Event()
        self._why = ""

    def complete(self, prompt: Prompt) -> Completion:
        asked_at, failures = monotonic(), 0
        while not self._gave_up.is_set():
            refused = self._refused
            try:
                return self._call(prompt, refused)
            except openai.APIError as error:
                if self._adapts_to(error, refused):
                    continue
                reason, failures = self._describe(error), failures + 1
                self._raise_unless_worth_retrying(error, reason, failures, asked_at)
                self._gave_up.wait(_pause(error, failures))
        raise NoAnswerError(self._why)

    def give_up(self, why: str) -> None:
        self._why = why
        self._gave_up.set()

    def _call(self, prompt: Prompt, refused: frozenset[str]) -> Completion:
        reserved = prompt.estimated_tokens + self._settings.reply_tokens
        self._budget.reserve(reserved)
        try:
            response = self._client.chat.completions.with_raw_response.create(
                **self._parameters(prompt, refused)
            )
        except openai.APIError as error:
            if not isinstance(error, openai.APITimeoutError):  # that one may have been charged
                self._budget.settle(reserved, 0)
            raise
        self._answered_at, self._unanswered = monotonic(), 0
        completion = read_completion(response.content)
        self._budget.settle(reserved, completion.spent_tokens or reserved)
        return completion

    def _parameters(self, prompt: Prompt, refused: frozenset[str]) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        return {
            "model": self._settings.model,
            "messages": prompt.messages,
            limit: self._settings.reply_tokens,
            **({} if "temperature" in refused else {"temperature": 0}),
            **_response_format(prompt, refused),
        }

    def _adapts_to(self, error: openai.APIError, refused: frozenset[str]) -> bool:
        if _status(error) in (400, 422, 501):
            for parameter, wording in _REFUSALS.items():
                if parameter not in refused and wording.search(error.message[:2000]):
                    self._refused |= {parameter}
                    return True
        return False

    def _raise_unless_worth_retrying(
        self, error: openai.APIError, reason: str, failures: int, asked_at: float
    ) -> None:
        status = _status(error)
        if status in _FATAL_ADVICE:
            self.give_up(reason)
        elif status is None or status in (408, 429) or status >= 500:
            silent = monotonic() - max(asked_at, self._answered_at) >= _PATIENCE_SECONDS
            if failures <= self._settings.retries and not silent:
                return
            self._unanswered += self._answered_at < asked_at
            if silent or self._unanswered >= _UNANSWERED_LIMIT:
                self.give_up(reason)
        raise NoAnswerError(reason) from error

    def _describe(self, error: openai.APIError) -> str:
        server = f"the server at {self._settings.base_url}"
        if isinstance(error, openai.APITimeoutError):
            return f"{server} timed out: raise timeout_seconds, or lower concurrency"
        status = _status(error)
        if status is None:
            return f"{server} cannot be reached: start the server, or correct base_url"
        if status == 429:
            return f"{server} is rate-limited (429): run again later, or lower concurrency"
        body = error.body.get("message") if isinstance(error.body, dict) else None
        words = body if isinstance(body, str) else error.message
        said = quoted(words.replace(self._key, "[key]") if self._key else words, 160)
        advice = f": {_FATAL_ADVICE[status]}" if status in _FATAL_ADVICE else ""
        return f"{server} answered {status} ({said}){advice}"


def _status(error: openai.APIError) -> int | None:
    return error.status_code if isinstance(error, openai.APIStatusError) else None


def _response_format(prompt: Prompt, refused: frozenset[str]) -> dict[str, Any]:
    if "json_schema" not in refused:
        schema = {"name": prompt.reply_name, "strict": True, "schema": prompt.reply_schema}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}
    return {} if "json_object" in refused else {"response_format": {"type": "json_object"}}


def _pause(error: openai.APIError, failures: int) -> float:
    """Doubling, with jitter so that threads part; longer if the server asks in Retry-After."""
    pause = _FIRST_PAUSE_SECONDS * 2.0 ** (failures - 1) * random.uniform(0.75, 1.0)
    if isinstance(error, openai.APIStatusError):
        asked = re.fullmatch(r"[0-9]+(\.[0-9]+)?", error.response.headers.get("retry-after", ""))
        pause = max(pause, float(asked[0]) if asked else 0.0)
    return min(pause, _LONGEST_PAUSE_SECONDS)
