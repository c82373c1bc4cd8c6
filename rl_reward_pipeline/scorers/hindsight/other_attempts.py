"""Signals from the task's other attempts and their outcomes."""

from collections.abc import Iterator

from rl_reward_pipeline.scorers.hindsight.attempts import Attempt, Tally
from rl_reward_pipeline.scorers.hindsight.own_run import claims_false_success
from rl_reward_pipeline.scorers.hindsight.signals import Finding


class OtherAttempts:
    def __init__(self, attempts: list[Attempt]) -> None:
        self._all = Tally(attempts)
        self._winners = Tally([attempt for attempt in attempts if attempt.run.succeeded])
        commands = [
            self._all.others_making(attempt, step.key) > 0
            for attempt in attempts
            for step in attempt.steps
            if step.changes and not step.structured and not step.failed
        ]
        # A command can be written in many ways, so its absence elsewhere says only as much as
        # this task's attempts tend to write the same ones.
        self._repeatable = sum(commands) / len(commands) if commands else 0.0

    def findings(self, attempt: Attempt) -> Iterator[Finding]:
        if not self._all.others(attempt):
            return
        winners = self._winners.others(attempt)
        for at, step in enumerate(attempt.steps):
            if attempt.fresh[at] and not claims_false_success(attempt, step):
                action, result = attempt.likeness[at].action, attempt.likeness[at].result
                yield at, "winning_action", action.winning, ()
                yield at, "winning_result", result.winning, ()
                yield at, "shared_result", result.shared, ()
            if step.changes:
                yield from self._change(attempt, at)
            elif step.call and winners and attempt.fresh[at]:
                made = self._winners.others_making(attempt, step.key)
                yield at, "winning_call", made / winners, (made, winners)

    def _change(self, attempt: Attempt, at: int) -> Iterator[Finding]:
        step = attempt.steps[at]
        telling = 1.0 if step.structured else self._repeatable
        doubt = 0.0 if attempt.run.succeeded and not step.failed else telling
        support = telling if attempt.fresh[at] else 0.0
        others, made = self._all.others(attempt), self._all.others_making(attempt, step.key)
        lead = 2 * made / others - 1
        if lead > 0:
            yield at, "common_change", support * lead, (made, others)
        else:
            yield at, "rare_change", doubt * -lead, (others - made, others)
        if winners := self._winners.others(attempt):
            if made := self._winners.others_making(attempt, step.key):
                yield at, "winning_change", support, (made, winners)
            else:
                yield at, "losing_change", doubt, (winners,)
