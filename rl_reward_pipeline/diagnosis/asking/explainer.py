"""A language model's diagnoses of failed runs: asked for now, or by way of batch files."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rl_reward_pipeline.core.cache import Cache
from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.diagnosis.asking.failures import Failure
from rl_reward_pipeline.diagnosis.asking.prompt import VERSION, prompt_for
from rl_reward_pipeline.diagnosis.asking.replies import read_diagnosis
from rl_reward_pipeline.diagnosis.settings import DiagnosisSettings
from rl_reward_pipeline.llm.batch_files import BatchReply, write_requests
from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.prompts import NoAnswerError, Prompt
from rl_reward_pipeline.llm.replies import quoted
from rl_reward_pipeline.llm.session import Request, Session
from rl_reward_pipeline.llm.settings import URL_VARIABLE

if TYPE_CHECKING:
    from rl_reward_pipeline.llm.local.chat import LocalChat
    from rl_reward_pipeline.llm.server import ServerModel

Answers = dict[str, Diagnosis | NoAnswerError]
"""By trajectory id."""

_USUAL_REPLY_TOKENS = 500


@dataclass(slots=True)
class Plan:
    """What asking would take. A cost is None unless a price is set."""

    requests: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0  # as replies usually are; a reasoning model writes more
    cost: float | None = None
    highest_cost: float | None = None  # if every reply is as long as it may be
    answered: int = 0  # runs that need no request
    over_budget: int = 0  # runs that must wait
    cut: int = 0  # runs that are too long to be shown whole


class Explainer:
    """Only `ask` sends anything anywhere."""

    def __init__(self, settings: DiagnosisSettings, cache: Cache, notify: Callable[[str], None]):
        self._settings = settings
        self._cache = cache
        self._session = Session("diagnosis", settings, cache, notify)
        # Who is asked, and how.
        self.asker = digest(VERSION, settings.name, settings.guidance, settings.context_tokens)[:6]

    def known(
        self, failures: Iterable[Failure], askers: Collection[str] = ()
    ) -> dict[str, Diagnosis]:
        """The answers that are cached: this server's, or a batch's."""
        sources = list(product(askers or [self.asker], (None, self._settings.base_url)))
        fingerprints = (failure.fingerprint for failure in failures)
        keys = [_key(fingerprint, *source) for fingerprint in fingerprints for source in sources]
        found = (msgspec.json.decode(one, type=Diagnosis) for one in self._cache.get(keys).values())
        return {diagnosis.trajectory_id: diagnosis for diagnosis in found}

    def ask(self, failures: Sequence[Failure], before_paying: Callable[[], None]) -> Answers:
        """One request for each run that has no answer yet."""
        answers: Answers = dict(self.known(failures))
        keys, requests = {}, {}
        for failure in (failure for failure in failures if failure.run.id not in answers):
            key = _key(failure.fingerprint, self.asker, self._settings.base_url)
            prompt, cut = prompt_for(failure.run, failure.task, self._settings)
            ask = partial(self._ask, failure, prompt, cut)
            requests[key] = Request(failure.run.task_id, prompt.estimated_tokens, ask)
            keys[key] = failure.run.id
        if requests:
            model = self._model
            before_paying()
            fresh = self._session.answers(model, requests, Diagnosis, len(answers))
            answers |= {keys[key]: answer for key, answer in fresh.items()}
        return answers

    def plan(self, parts: Iterable[Sequence[Failure]], *, batch: bool = False) -> Plan:
        plan = Plan()
        for _ in self._planned(parts, plan, batch):
            pass
        return plan

    def write_batch(
        self, parts: Iterable[Sequence[Failure]], path: Path
    ) -> tuple[list[Path], Plan]:
        if not (model := self._settings.model):
            raise UsageError("A batch file names its model: add --model NAME.")
        plan = Plan()
        prompts = self._planned(parts, plan, batch=True)
        return write_requests(path, prompts, model, self._settings.reply_tokens), plan

    def take_batch(
        self, failures: Sequence[Failure], replies: Mapping[str, Sequence[BatchReply]]
    ) -> Answers:
        """`replies` are by run. Of several for one run, a sound one counts.

        A run with no reply gets any cached answer to the same batch, which may have come in parts.
        """
        askers = {self.asker, *(_stamp(one)[1] for own in replies.values() for one in own)}
        answers: Answers = {}
        answers |= self.known((one for one in failures if one.run.id not in replies), askers)
        for failure in failures:
            for reply in replies.get(failure.run.id, ()):
                try:
                    answers[failure.run.id] = self._take(failure, reply)
                except NoAnswerError as problem:
                    answers.setdefault(failure.run.id, problem)
        return answers

    @cached_property
    def _model(self) -> "LocalChat | ServerModel":
        settings, budget = self._settings, self._session.budget
        if not (settings.local_model or settings.base_url):
            raise UsageError(
                f"No server is configured for {settings.model}: set base_url under [diagnosis] or "
                f"the variable {URL_VARIABLE}, or use --batch-out."
            )
        settings.check()
        if settings.local_model:
            from rl_reward_pipeline.llm.local.chat import LocalChat

            return LocalChat(settings.local_model, settings.reply_tokens, budget)
        from rl_reward_pipeline.llm.server import ServerModel

        return ServerModel(settings, budget)

    def _ask(self, failure: Failure, prompt: Prompt, cut: int) -> Diagnosis:
        reply = self._model.reply(prompt)
        return _noting(read_diagnosis(reply, failure.run, self._settings.name or ""), cut)

    def _take(self, failure: Failure, reply: BatchReply) -> Diagnosis:
        fingerprint, asker = _stamp(reply)
        if fingerprint != failure.fingerprint:
            raise NoAnswerError("the run has changed since the batch file was written")
        if isinstance(reply.text, NoAnswerError):
            raise reply.text
        name = self._settings.name if asker == self.asker else reply.model or self._settings.name
        diagnosis = read_diagnosis(reply.text, failure.run, quoted(name or "unnamed model", 200))
        diagnosis = _noting(diagnosis, prompt_for(failure.run, failure.task, self._settings)[1])
        entry = {_key(fingerprint, asker, None): msgspec.json.encode(diagnosis)}
        self._cache.put(failure.run.task_id, entry)
        return diagnosis

    def _planned(
        self, parts: Iterable[Sequence[Failure]], plan: Plan, batch: bool
    ) -> Iterator[tuple[str, Prompt]]:
        """Each request under its `custom_id`, counted in `plan` as it goes by."""
        settings = self._settings
        budget = Budget.as_set(settings) if batch else Budget.of(settings)
        reply_tokens = min(_USUAL_REPLY_TOKENS, settings.reply_tokens)
        for failures in parts:
            known = self.known(failures)
            plan.answered += len(known)
            for failure in (failure for failure in failures if failure.run.id not in known):
                prompt, cut = prompt_for(failure.run, failure.task, settings)
                try:
                    budget.reserve(prompt.estimated_tokens + settings.reply_tokens)
                except NoAnswerError:
                    plan.over_budget += 1
                    continue
                budget.settle(settings.reply_tokens, reply_tokens)
                plan.requests += 1
                plan.prompt_tokens += prompt.estimated_tokens
                plan.reply_tokens += reply_tokens
                plan.cut += bool(cut)
                yield f"{failure.run.id}#{failure.fingerprint}-{self.asker}", prompt
        plan.cost = settings.cost(plan.prompt_tokens, plan.reply_tokens)
        plan.highest_cost = settings.cost(plan.prompt_tokens, plan.requests * settings.reply_tokens)


def run_of(reply: BatchReply) -> str | None:
    """The id of the run that a line of a batch is about."""
    return None if reply.custom_id is None else reply.custom_id.rsplit("#", 1)[0]


def _stamp(reply: BatchReply) -> tuple[str, str]:
    """The run's fingerprint and the asker, as they were when the request was written."""
    fingerprint, _, asker = (reply.custom_id or "").rpartition("#")[2].partition("-")
    return fingerprint, asker


def _key(fingerprint: str, asker: str, server: str | None) -> str:
    return digest("diagnosis", fingerprint, asker, server)


def _noting(diagnosis: Diagnosis, cut: int) -> Diagnosis:
    note = f"{cut:,} characters of the run were cut to fit context_tokens" if cut else None
    return replace(diagnosis, note=note)
