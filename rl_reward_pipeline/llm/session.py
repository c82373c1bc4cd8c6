"""One run's questions to a model: answered from the cache, else asked within the budget."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from time import monotonic
from typing import Any, Generic, TypeVar

import msgspec

from rl_reward_pipeline.core.cache import Cache
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.prompts import LanguageModel, NoAnswerError
from rl_reward_pipeline.llm.settings import LanguageModelSettings

Answer = TypeVar("Answer")

_PROGRESS_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Request(Generic[Answer]):
    task_id: str  # its answer is forgotten with this task
    prompt_tokens: int
    ask: Callable[[], Answer]  # raises NoAnswerError


class Session:
    def __init__(
        self,
        purpose: str,
        settings: LanguageModelSettings,
        cache: Cache,
        notify: Callable[[str], None],
    ) -> None:
        self.budget = Budget.of(settings)
        self._reply_tokens = settings.reply_tokens
        self._cache = cache
        self._purpose = purpose
        self._notify = notify

    def answers(
        self,
        model: LanguageModel,
        requests: Mapping[str, Request[Answer]],
        kind: type[Answer],
        known: int = 0,
    ) -> dict[str, Answer | NoAnswerError]:
        """By the requests' cache keys. A failure is never cached.

        `known` counts the answers that the caller has found by itself, for the notice.
        """
        cached = self._cache.get(requests.keys())
        answers: dict[str, Answer | NoAnswerError] = {
            key: msgspec.json.decode(cached[key], type=kind) for key in cached
        }
        if unknown := {key: request for key, request in requests.items() if key not in cached}:
            tokens = sum(request.prompt_tokens for request in unknown.values())
            self._notify(
                f"{self._purpose}: {counted(len(unknown), 'call')} and about {tokens:,} prompt "
                f"tokens to {model.description} ({known + len(cached):,} cached); this run's "
                f"budget has {self.budget} left"
            )
            answers |= self._fetch(model, unknown)
        return answers

    def _fetch(
        self, model: LanguageModel, requests: Mapping[str, Request[Answer]]
    ) -> dict[str, Answer | NoAnswerError]:
        """In rounds of what the budget surely covers, so that it goes to the earliest requests.

        Each answer is cached as it arrives, so an interrupted run keeps what it paid for.
        """
        answers: dict[str, Answer | NoAnswerError] = {}
        waiting = {key: each.prompt_tokens + self._reply_tokens for key, each in requests.items()}
        told_at = monotonic()
        while keys := self.budget.affordable(waiting):
            with _side_by_side(model) as run_each:
                for key, answer in run_each(_ask, [(key, requests[key]) for key in keys]):
                    if not isinstance(answer, NoAnswerError):
                        self._cache.put(requests[key].task_id, {key: msgspec.json.encode(answer)})
                    answers[key] = answer
                    del waiting[key]
                    if monotonic() - told_at >= _PROGRESS_SECONDS:
                        self._notify(f"{self._purpose}: {len(answers):,} of {len(requests):,} done")
                        told_at = monotonic()
        return answers | dict.fromkeys(waiting, self.budget.exhausted())


def _ask(keyed: tuple[str, Request[Answer]]) -> tuple[str, Answer | NoAnswerError]:
    key, request = keyed
    try:
        return key, request.ask()
    except NoAnswerError as failure:
        return key, failure


@contextmanager
def _side_by_side(model: LanguageModel) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` in any order. Unlike an executor's, these threads do not hold up a Ctrl-C."""
    if model.concurrency == 1:
        yield map
        return
    with ThreadPool(model.concurrency) as pool:
        try:
            yield pool.imap_unordered
        except BaseException:
            model.stop()
            raise
