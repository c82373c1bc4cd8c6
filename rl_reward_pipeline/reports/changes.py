"""What has changed since the last report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.evaluation.results import VERDICTS, Verdict
from rl_reward_pipeline.model.run_sums import Counts


@dataclass(frozen=True, slots=True)
class Tally:
    runs: int
    steps: int
    successes: int
    failures: int
    mean_reward: float | None

    @classmethod
    def of(cls, counts: Counts) -> "Tally":
        return cls(counts.runs, counts.steps, counts.successes, counts.failures, counts.mean_reward)

    @property
    def success_rate(self) -> float | None:
        return Counts(successes=self.successes, failures=self.failures).success_rate


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What a report said. It holds no text of a log, so forgetting a run leaves none here."""

    built_at: datetime
    tally: Tally
    last_sequence: int
    rejected: int
    scorer: str
    model: str
    verdict: Verdict | None
    kinds: tuple[str, ...]  # of failure, those that recur

    def new_kinds(self, before: "Snapshot") -> set[str]:
        """None, if the earlier report was of a release that knew other kinds."""
        comparable = FAILURE_KINDS.keys() >= set(before.kinds)
        return set(self.kinds) - set(before.kinds) if comparable else set()


def changes(before: Snapshot, now: Snapshot, arrived: Counter[str]) -> list[str]:
    """A sentence for each change. `arrived` counts the new and changed runs, by outcome."""
    return [*_of_runs(before.tally, now.tally, arrived), *_of_scoring(before, now)]


def _of_runs(before: Tally, now: Tally, arrived: Counter[str]) -> Iterator[str]:
    if arrived:
        yield (
            f"{counted(arrived.total(), 'new or changed run')}: "
            f"{arrived['success']:,} succeeded and {arrived['failure']:,} failed."
        )
    if now.runs < before.runs:
        yield f"The history is {counted(before.runs - now.runs, 'run')} shorter."
    for name, form, old, new in (
        ("success rate", ".1%", before.success_rate, now.success_rate),
        ("mean reward", ".2f", before.mean_reward, now.mean_reward),
    ):
        if old is not None and new is not None and format(old, form) != format(new, form):
            yield f"The {name} {'rose' if new > old else 'fell'} from {old:{form}} to {new:{form}}."


def _of_scoring(before: Snapshot, now: Snapshot) -> Iterator[str]:
    if before.scorer != now.scorer:
        yield f"Rewards now come from {now.scorer}, not {before.scorer}."
    elif before.model != now.model:
        yield f"{now.scorer} has a new model or new settings, so old runs were scored again."
    if before.verdict and now.verdict and before.verdict != now.verdict:
        yield f"The verdict went from “{VERDICTS[before.verdict]}” to “{VERDICTS[now.verdict]}”."
    if fresh := len(now.new_kinds(before)):
        yield f"{counted(fresh, 'kind')} of failure began to recur."
    if before.rejected != now.rejected:
        yield f"Rejected records went from {before.rejected:,} to {now.rejected:,}."
