"""All signals of a task's steps."""

from collections.abc import Collection, Iterator
from itertools import chain

from rl_reward_pipeline.scorers.hindsight import kinds_of_run, own_run
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.other_attempts import OtherAttempts
from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup
from rl_reward_pipeline.scorers.hindsight.signals import SIGNAL_GROUPS, Finding

_FROM_THE_RUN = (
    own_run.results,
    own_run.repetition,
    own_run.outcome,
    kinds_of_run.single_command,
    kinds_of_run.customer_records,
)


def findings_of(
    attempts: list[Attempt], ignore: Collection[SignalGroup] = ()
) -> Iterator[tuple[Attempt, list[Finding]]]:
    ignored = {name for group in ignore for name in SIGNAL_GROUPS.get(group, ())}
    others = OtherAttempts(attempts)
    for attempt in attempts:
        found = list(chain(*[find(attempt) for find in _FROM_THE_RUN], others.findings(attempt)))
        # An attempt that succeeded is far better evidence of the answer than the run's own results.
        if "other_attempts" in ignore or not others.successes(attempt):
            found += kinds_of_run.looked_up_answer(attempt)
        yield attempt, [each for each in found if each[1] not in ignored] if ignored else found
