"""All signals of a task's steps."""

from collections.abc import Collection, Iterator
from itertools import chain

from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.scorers.hindsight import own_run
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt, attempts_of
from rl_reward_pipeline.scorers.hindsight.changes import changes
from rl_reward_pipeline.scorers.hindsight.conversation import conversation, refusals
from rl_reward_pipeline.scorers.hindsight.evidence import evidence
from rl_reward_pipeline.scorers.hindsight.other_attempts import OtherAttempts
from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup
from rl_reward_pipeline.scorers.hindsight.signals import SIGNAL_GROUPS, Finding
from rl_reward_pipeline.scorers.hindsight.tool_record import ToolRecord

_FROM_THE_RUN = (
    own_run.results,
    own_run.repetition,
    own_run.progress,
    own_run.outcome,
    changes,
    evidence,
    conversation,
    refusals,
)


def findings_of(
    task: Task, record: ToolRecord, ignore: Collection[SignalGroup] = ()
) -> Iterator[tuple[Attempt, list[Finding]]]:
    ignored = {name for group in ignore for name in SIGNAL_GROUPS[group]}
    attempts = attempts_of(task)
    finders = (*_FROM_THE_RUN, OtherAttempts(attempts).findings, record.findings)
    for attempt in attempts:
        found = list(chain.from_iterable([find(attempt) for find in finders]))
        yield attempt, [each for each in found if each[1] not in ignored] if ignored else found
