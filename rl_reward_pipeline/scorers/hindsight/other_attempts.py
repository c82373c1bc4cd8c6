"""Signals from the task's other attempts and their outcomes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain

from rl_reward_pipeline.core.facts.operations import operation_of
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding


def _changes(step: StepFacts) -> list[str]:
    """One key for each, since another attempt may spread the same calls over several steps."""
    calls = map(operation_of, step.logged.calls) if len(step.logged.calls) > 1 else ()
    return [call.text for call in calls if call.effect.changes] or [step.key]


def _made(step: StepFacts) -> list[str]:
    return [] if step.failed else _changes(step)


def _paths(step: StepFacts) -> list[str]:
    return [write.path for write in step.writes]


class _Tally:
    """How many of some attempts have a step with each key."""

    def __init__(
        self, changing: Mapping[str, list[StepFacts]], keys: Callable[[StepFacts], list[str]]
    ) -> None:
        self._held = {
            run_id: {key for step in steps for key in keys(step)}
            for run_id, steps in changing.items()
        }
        self._counts = Counter(chain.from_iterable(self._held.values()))

    def besides(self, attempt: Attempt, keys: list[str]) -> int:
        """For the rarest of these keys."""
        own = self._held.get(attempt.run.id, ())
        return min(self._counts[key] - (key in own) for key in keys)


class OtherAttempts:
    def __init__(self, attempts: list[Attempt]) -> None:
        self._attempts = attempts
        self._winners = {attempt.run.id for attempt in attempts if attempt.run.succeeded}
        changing = {
            attempt.run.id: steps
            for attempt in attempts
            if len(attempts) > 1 and (steps := [step for step in attempt.steps if step.changes])
        }
        won = {run_id: steps for run_id, steps in changing.items() if run_id in self._winners}
        self._made, self._tried = _Tally(changing, _made), _Tally(changing, _changes)
        self._winners_made, self._winners_tried = _Tally(won, _made), _Tally(won, _changes)
        self._written = _Tally(changing, _paths)

    def successes(self, attempt: Attempt) -> int:
        return len(self._winners) - bool(attempt.run.succeeded)

    def findings(self, attempt: Attempt) -> Iterator[Finding]:
        if len(self._attempts) == 1:
            return
        winners = self.successes(attempt)
        for at, step in enumerate(attempt.steps):
            if winners and attempt.fresh[at]:
                yield at, "winning_action", attempt.likeness[at].action.winning, ()
                yield at, "winning_result", attempt.likeness[at].result.winning, ()
            if step.changes:
                yield from self._change(attempt, at)

    @cached_property
    def _repeatable(self) -> float:
        """A command can be written in many ways, so its absence elsewhere says only as much as
        this task's attempts tend to write the same ones."""
        recurs = [
            self._made.besides(attempt, _changes(step)) > 0
            for attempt in self._attempts
            for step in attempt.steps
            if step.changes and not step.structured and not step.failed
        ]
        return sum(recurs) / len(recurs) if recurs else 0.0

    def _change(self, attempt: Attempt, at: int) -> Iterator[Finding]:
        step = attempt.steps[at]
        keys, telling = _changes(step), 1.0 if step.structured else self._repeatable
        doubt = telling if self._is_open_to_doubt(attempt, step) else 0.0
        support = telling if attempt.fresh[at] else 0.0
        others = len(self._attempts) - 1
        made, tried = self._made.besides(attempt, keys), self._tried.besides(attempt, keys)
        if 2 * made > others:
            yield at, "common_change", support * (2 * made / others - 1), (made, others)
        elif 2 * tried < others:
            yield at, "rare_change", doubt * (1 - 2 * tried / others), (others - tried, others)
        if winners := self.successes(attempt):
            if made := self._winners_made.besides(attempt, keys):
                yield at, "winning_change", support, (made, winners)
            elif not self._winners_tried.besides(attempt, keys):
                yield at, "losing_change", doubt, (winners,)

    def _is_open_to_doubt(self, attempt: Attempt, step: StepFacts) -> bool:
        """Whether it counts against a change that the other attempts did without it."""
        if step.failed:
            return True
        if step.structured:
            return not attempt.run.succeeded
        # Writing a file that no other attempt touched, such as a new test, is extra work.
        extra = step.writes and not any(
            write.mode == "delete" or self._written.besides(attempt, [write.path])
            for write in step.writes
        )
        return attempt.run.succeeded is False and not extra
