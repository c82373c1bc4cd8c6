"""Runs without their text, and the sums over them that the report shows."""

from collections import Counter, defaultdict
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
        dated = [run for run in runs if run.is_dated]
        if not dated:
            return None
        last = max(run.day for run in dated)
        eve = last - min(WEEK, last - date.min)
        within = [run for run in dated if run.day > eve]
        if not 0 < len(within) < len(dated):
            return None
        before = [run for run in dated if timedelta(0) <= eve - run.day < WEEK]
        return cls(eve + timedelta(1), last, Tally.of(within), Tally.of(before))

    @property
    def against_the_week_before(self) -> dict[str, date]:
        """The fields of the viewer's comparison."""
        eve = self.first - timedelta(1)
        start = self.first - min(WEEK, self.first - date.min)
        return {"from_a": start, "to_a": eve, "from_b": self.first, "to_b": self.last}

    def split(self, runs: Iterable[RunHeader]) -> tuple[int, int]:
        """How many of the runs fall in this week, and how many in the one before."""
        weeks = Counter((self.last - run.day) // WEEK for run in runs if run.is_dated)
        return weeks[0], weeks[1]


@dataclass(frozen=True, slots=True)
class Trend:
    """Runs with a date, by the first day of each period."""

    period: str
    tallies: dict[date, Tally]

    @classmethod
    def of(cls, runs: Iterable[RunHeader]) -> "Trend":
        dated = [run for run in runs if run.is_dated]
        weekly = len({run.day for run in dated}) > _MOST_DAYS
        periods = defaultdict(list)
        for run in dated:
            periods[_monday(run.day) if weekly else run.day].append(run)
        tallies = {day: Tally.of(periods[day]) for day in sorted(periods)}
        return cls("week" if weekly else "day", tallies)

    def shares(self, runs: Iterable[RunHeader]) -> list[float]:
        """For each period, how large a part of its runs these are."""
        days = (run.day for run in runs if run.is_dated)
        counts = Counter(map(_monday, days) if self.period == "week" else days)
        return [counts[day] / tally.runs for day, tally in self.tallies.items()]


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())


def newest_first(runs: Iterable[RunHeader]) -> list[RunHeader]:
    """Those with no date come last."""
    return sorted(runs, key=lambda run: (run.is_dated, run.day, run.sequence), reverse=True)
