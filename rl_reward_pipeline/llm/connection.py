"""Calls to an OpenAI-compatible server: retries, giving up, and the parameters that it accepts.

They are plain HTTP, because OpenAI's own client adds headers from the environment to a request
for any server.
"""

import random
import re
import weakref
from collections.abc import Mapping
from threading import Event
from time import monotonic

import httpx

from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.completions import Completion, ServerError, read_completion
from rl_reward_pipeline.llm.faults import TIMEOUT, UNREACHABLE, Fault, Reach, asked_pause, fault_of
from rl_reward_pipeline.llm.prompts import NoAnswerError, Prompt
from rl_reward_pipeline.llm.settings import LanguageModelSettings

_CONNECT_SECONDS = 5.0
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30.0
_PATIENCE_SECONDS = 60.0  # a server that has answered nobody for this long is taken to be down
_UNANSWERED_LIMIT = 3  # so is one that was silent through all retries of this many questions
_FORBIDDEN_LIMIT = 10  # this many 403s before any answer are about the key, not the logs

# What a 400 says when a server refuses a parameter, and so which one to do without.
_REFUSALS = {
    "max_tokens": re.compile(r"(?is)(unsupported|not supported).*max_completion_tokens"),
    "temperature": re.compile(r"(?i)temperature"),
    "json_schema": re.compile(r"(?i)response.format|json.?(schema|object)|grammar|structured"),
    "json_object": re.compile(r"(?i)response.format|json.?(object|mode)|grammar|structured"),
    "system": re.compile(r"(?i)system.(role|message|prompt)|roles must alternate|developer instr"),
}


class Connection:
    """Shared by the threads of one run. Once it has given up, every call fails at once."""

    def __init__(self, settings: LanguageModelSettings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        self._headers = settings.headers()
        timeout = settings.timeout_seconds
        self._client = httpx.Client(
            base_url=settings.base_url or "",
            headers=self._headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            limits=httpx.Limits(max_connections=None),
        )
        weakref.finalize(self, self._client.close)
        self._refused: frozenset[str] = frozenset()
        self._answered_at = 0.0
        self._unanswered = self._forbidden = 0
        self._gave_up = Event()
        self._why = ""

    def complete(self, prompt: Prompt) -> Completion:
        asked_at, failures = monotonic(), 0
        while not self._gave_up.is_set():
            refused, pause = self._refused, 0.0
            reserved = (prompt.estimated_tokens, self._settings.reply_tokens)
            self._budget.reserve(sum(reserved))
            spent = (0, 0)
            try:
                response = self._client.post("chat/completions", json=self._body(prompt, refused))
                pause = asked_pause(response.headers)
                completion = read_completion(response.content, response.status_code)
                spent = (completion.prompt_tokens, completion.reply_tokens)
                spent = spent if any(spent) else reserved
                self._answered_at, self._unanswered = monotonic(), 0
                return completion
            except httpx.ReadTimeout:
                fault, spent = TIMEOUT, reserved  # it may have been charged
            except httpx.HTTPError:
                fault = UNREACHABLE
            except ServerError as error:
                if self._adapts_to(error, refused):
                    continue
                fault = fault_of(error, self._headers)
            finally:
                self._budget.settle(sum(reserved), sum(spent))
            failures += 1
            self._raise_unless_worth_retrying(fault, failures, asked_at)
            self._gave_up.wait(min(max(pause, _back_off(failures)), _LONGEST_PAUSE_SECONDS))
        raise NoAnswerError(self._why)

    def give_up(self, why: str) -> None:
        self._why = why
        self._gave_up.set()

    def _body(self, prompt: Prompt, refused: frozenset[str]) -> Mapping[str, object]:
        return prompt.request_body(self._settings.model or "", self._settings.reply_tokens, refused)

    def _adapts_to(self, error: ServerError, refused: frozenset[str]) -> bool:
        if error.status in (400, 422, 501):
            for parameter, wording in _REFUSALS.items():
                if parameter not in refused and wording.search(error.words[:2000]):
                    self._refused |= {parameter}
                    return True
        return False

    def _raise_unless_worth_retrying(self, fault: Fault, failures: int, asked_at: float) -> None:
        hopeless = fault.reach is Reach.EVERYTHING
        if fault.reach is Reach.PASSING:
            silent = monotonic() - max(asked_at, self._answered_at) >= _PATIENCE_SECONDS
            if failures <= self._settings.retries and not silent:
                return
            self._unanswered += self._answered_at < asked_at
            hopeless = silent or self._unanswered >= _UNANSWERED_LIMIT
        elif fault.reach is Reach.UNCLEAR and not self._answered_at:
            self._forbidden += 1
            hopeless = self._forbidden >= _FORBIDDEN_LIMIT
        reason = f"the server at {self._settings.base_url} {fault.reason}"
        if hopeless:
            self.give_up(reason)
        raise NoAnswerError(reason)


def _back_off(failures: int) -> float:
    """Doubling, with jitter so that threads part."""
    return _FIRST_PAUSE_SECONDS * 2.0 ** (failures - 1) * random.uniform(0.75, 1.0)
