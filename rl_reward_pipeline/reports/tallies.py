"""The figures that the report gives of a day, a week and the whole history."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from rl_reward_pipeline.core.sums import merged
from rl_reward_pipeline.model.run_sums import Counts

WEEK = timedelta(7)
_MOST_DAYS = 92  # a longer history is drawn by week


@dataclass(frozen=True, slots=True)
class LastWeek:
    """The seven days up to the latest run, so that an old history has a last week too."""

    first: date
    last: date
    tally: Counts
    before: Counts

    @classmethod
    def of(cls, days: Mapping[date, Counts]) -> "LastWeek | None":
        """None unless some run has a date and some run is older than that week."""
        if not days:
            return None
        last = max(days)
        eve = last - min(WEEK, last - date.min)
        within = [counts for day, counts in days.items() if day > eve]
        if not 0 < len(within) < len(days):
            return None
        before = (counts for day, counts in days.items() if timedelta(0) <= eve - day < WEEK)
        return cls(eve + timedelta(1), last, merged(Counts, within), merged(Counts, before))

    @property
    def against_the_week_before(self) -> dict[str, date]:
        """The fields of the viewer's comparison."""
        eve = self.first - timedelta(1)
        start = self.first - min(WEEK, self.first - date.min)
        return {"from_a": start, "to_a": eve, "from_b": self.first, "to_b": self.last}

    def split(self, kind: str) -> tuple[int, int]:
        """How many failures of the kind fall in this week, and how many in the one before."""
        return self.tally.kinds.get(kind, 0), self.before.kinds.get(kind, 0)


@dataclass(frozen=True, slots=True)
class Trend:
    """Runs with a date, by the first day of each period."""

    period: str
    tallies: dict[date, Counts]

    @classmethod
    def of(cls, days: Mapping[date, Counts]) -> "Trend":
        if len(days) <= _MOST_DAYS:
            return cls("day", {day: days[day] for day in sorted(days)})
        weeks = defaultdict(list)
        for day in sorted(days):
            weeks[day - timedelta(day.weekday())].append(days[day])
        return cls("week", {monday: merged(Counts, own) for monday, own in weeks.items()})

    def shares(self, kind: str) -> list[float]:
        """For each period, how large a part of its runs failed in this way."""
        return [counts.kinds.get(kind, 0) / counts.runs for counts in self.tallies.values()]
