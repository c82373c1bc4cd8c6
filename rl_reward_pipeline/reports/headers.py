"""Runs without their text, and the sums over them that the report shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from rl_reward_pipeline.core.run_header import RunHeader

WEEK = timedelta(7)
_MOST_DAYS = 92  # a longer history is drawn by week


@dataclass(frozen=True, slots=True)
class Tally:
    runs: int
    steps: int
    successes: int
    failures: int
    mean_reward: float | None  # over steps
    novelty: float | None  # over runs

    @classmethod
    def of(cls, runs: Sequence[RunHeader]) -> "Tally":
        rewarded = sum(run.rewarded_steps for run in runs)
        rewards = sum((run.mean_reward or 0.0) * run.rewarded_steps for run in runs)
        novelties = [run.novelty for run in runs if run.novelty is not None]
        return cls(
            runs=len(runs),
            steps=sum(run.steps for run in runs),
            successes=sum(run.label == "success" for run in runs),
            failures=sum(run.label == "failure" for run in runs),
            mean_reward=rewards / rewarded if rewarded else None,
            novelty=sum(novelties) / len(novelties) if novelties else None,
        )

    @property
    def success_rate(self) -> float | None:
        judged = self.successes + self.failures
        return self.successes / judged if judged else None


@dataclass(frozen=True, slots=True)
class LastWeek:
    """The seven days up to the latest run, so that an old history has a last week too."""

    first: date
    last: date
    tally: Tally
    before: Tally

    @classmethod
    def of(cls, runs: Sequence[RunHeader]) -> "LastWeek | None":
        """None unless some run has a date and some run is older than that week."""
        dated = [run for run in runs if run.day_basis == "finished"]
        if not dated:
            return None
        last = max(run.day for run in dated)
        eve = last - min(WEEK, last - date.min)
        within = [run for run in dated if run.day > eve]
        if not 0 < len(within) < len(dated):
            return None
        before = [run for run in dated if timedelta(0) <= eve - run.day < WEEK]
        return cls(eve + timedelta(1), last, Tally.of(within), Tally.of(before))

    def holds(self, run: RunHeader) -> bool:
        return run.day_basis == "finished" and run.day >= self.first


@dataclass(frozen=True, slots=True)
class Trend:
    """Runs with a date, by the first day of each period."""

    period: str
    tallies: dict[date, Tally]

    @classmethod
    def of(cls, runs: Iterable[RunHeader]) -> "Trend":
        dated = [run for run in runs if run.day_basis == "finished"]
        weekly = len({run.day for run in dated}) > _MOST_DAYS
        periods = defaultdict(list)
        for run in dated:
            periods[run.day - timedelta(run.day.weekday()) if weekly else run.day].append(run)
        tallies = {day: Tally.of(periods[day]) for day in sorted(periods)}
        return cls("week" if weekly else "day", tallies)


def newest_first(runs: Iterable[RunHeader]) -> list[RunHeader]:
    return sorted(runs, key=lambda run: (run.day, run.sequence), reverse=True)
