"""Gathers what was said into steps, pairs results with their calls, and masks it all."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from msgspec import Struct, field

from rl_reward_pipeline.core.facts.operations import kind_and_target
from rl_reward_pipeline.core.facts.steps import with_statuses
from rl_reward_pipeline.core.masking import mask, mask_identifier
from rl_reward_pipeline.core.records import quick_maker
from rl_reward_pipeline.core.trajectory import (
    Message,
    Step,
    StepKind,
    StepStatus,
    ToolCall,
    replace_in_step,
)
from rl_reward_pipeline.sources.values import Fields

_make_step, _make_call = quick_maker(Step), quick_maker(ToolCall)
_make_message = quick_maker(Message)


class DraftCall(Struct):
    id: str | None
    name: str
    arguments: str
    result: str | None = None
    failed: bool | None = None


class Turn(Struct):
    """A step while it is being read."""

    agent: str | None = None
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[DraftCall] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)
    details: Fields = field(default_factory=dict)  # further fields of the `Step`, by name
    failed: bool | None = None  # the log's flag on the turn, or on a result that has no call
    kind_and_target: tuple[StepKind, str | None] | None = None  # where the format itself says


class Transcript:
    def __init__(self) -> None:
        self.context: list[Message] = []
        self.turns: list[Turn] = []
        self.passed_over: Counter[str] = Counter()  # by a plural phrase, for the account
        self._waiting: dict[str | None, list[tuple[Turn, deque[DraftCall]]]] = defaultdict(list)
        self._results: dict[str | None, str] = {}
        self._latest_calls: deque[DraftCall] = deque()

    def begin_turn(self, agent: str | None = None) -> Turn:
        self.turns.append(Turn(agent))
        self._latest_calls.clear()
        return self.turns[-1]

    def add_calls(self, turn: Turn, calls: Iterable[DraftCall]) -> None:
        for call in calls:
            turn.calls.append(call)
            if call.result is not None:  # the log keeps it with the call, and may repeat it
                self._results[call.id] = call.result
                continue
            self._latest_calls.append(call)
            waiting = self._waiting[call.id]
            if not waiting or waiting[-1][0] is not turn:
                waiting.append((turn, deque()))
            waiting[-1][1].append(call)

    def hear(self, role: str, content: str, name: str | None = None) -> None:
        """Adds something that the agent read and did not write in this run."""
        message = _make_message(mask(role), mask(content), name and mask_identifier(name))
        (self.turns[-1].replies if self.turns else self.context).append(message)

    def answer(self, call_id: str | None, content: str, failed: bool | None = None) -> None:
        """Gives a result to the nearest unanswered call with its id, for ids repeat in real logs.

        Failing that it goes to the latest turn's calls in order.
        """
        waiting = self._waiting.get(call_id, []) if call_id else []
        while waiting and not _next_unanswered(waiting[-1][1]):
            waiting.pop()
        if call_id and not waiting and self._results.get(call_id) == content:
            self.passed_over["results that were written twice"] += 1
            return
        if waiting:
            self._results[call_id] = content
        if call := _next_unanswered(waiting[-1][1] if waiting else self._latest_calls):
            call.result, call.failed = content, failed
            return
        self.hear("tool", content)
        if self.turns and failed is not None:
            self.turns[-1].failed = self.turns[-1].failed or failed

    def steps(self, run_agent: str | None) -> tuple[Step, ...]:
        agent = run_agent and mask_identifier(run_agent)
        return with_statuses([_step(turn, agent) for turn in self.turns])


def _next_unanswered(calls: deque[DraftCall]) -> DraftCall | None:
    while calls and calls[0].result is not None:
        calls.popleft()
    return calls[0] if calls else None


def _step(turn: Turn, run_agent: str | None) -> Step:
    """`run_agent` is masked already."""
    calls = tuple(map(_masked_call, turn.calls))
    if turn.kind_and_target:
        kind, target = turn.kind_and_target
    else:
        kind, target = kind_and_target(calls[0]) if calls else ("message", None)
    step = _make_step(
        _masked_lines(turn.texts) if any(turn.texts) else "",
        _masked_lines(turn.thoughts) if turn.thoughts else "",
        calls,
        tuple(turn.replies),
        kind,
        target and mask(target),
        mask_identifier(turn.agent) if turn.agent else run_agent,
        _first_status(turn),
    )
    if not turn.details:
        return step
    more: Fields = {key: tuple(v) if isinstance(v, list) else v for key, v in turn.details.items()}
    return replace_in_step(step, **more)


def _masked_call(call: DraftCall) -> ToolCall:
    result = call.result and mask(call.result)
    return _make_call(mask(call.name), mask(call.arguments), result, call.failed)


def _masked_lines(texts: list[str]) -> str:
    return mask("\n".join(filter(None, texts)))


def _first_status(turn: Turn) -> StepStatus:
    """The log's own flag. Where only calls' results decide, the likely one, which spares a copy."""
    if turn.failed is not None:
        return "failed" if turn.failed else "ok"
    answered = turn.calls and turn.calls[0].result is not None
    return "ok" if answered and not turn.replies else "unknown"
