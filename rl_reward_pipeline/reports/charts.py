"""What each chart shows. The browser draws them with Chart.js, and each is a table too."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.evaluation.results import Evaluation
from rl_reward_pipeline.model.run_sums import BINS, EDGES, Counts
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.tallies import Trend
from rl_reward_pipeline.shaping.metrics import Values

Colour = Literal["high", "low", "plain"]
Unit = Literal["percent", "decimal", "count"]

_DRAWN_AGENTS = 15
_LARGEST = 1e300  # keeps the width of a histogram finite


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    values: Sequence[float | None]
    colour: Colour = "high"


@dataclass(frozen=True, slots=True)
class Chart:
    """`intervals` takes three series: the estimates, and their low and high ends."""

    form: Literal["time", "bars", "intervals"]
    title: str
    across: str  # what the labels are
    labels: Sequence[str]
    series: Sequence[Series]
    unit: Unit
    mark: float | None = None  # a value to compare intervals with


def report_charts(report: Report) -> dict[str, Chart]:
    """By name, those for which there is something to draw."""
    trend, shaping = report.trend, report.shaping
    novelties = {EDGES[number]: runs for number, runs in report.sums.novelty_bins.items()}
    outcomes: dict[tuple[str, Colour], Values] = {("As logged", "plain"): shaping.outcomes.raw}
    if shaping.enabled:
        outcomes["After shaping", "high"] = shaping.outcomes.final
    charts = {
        "success": _over_time(trend, "Success rate", "percent", lambda one: one.success_rate),
        "reward": _over_time(trend, "Mean reward", "decimal", lambda one: one.mean_reward),
        "novelty_trend": _over_time(trend, "Mean novelty", "decimal", lambda one: one.novelty),
        "rewards": _rewards_by_outcome(report),
        "novelty": _histogram("Novelty", {("Runs", "high"): novelties}, (0, 1)),
        "outcomes": _histogram("Outcome", outcomes),
        "lengths": _histogram("Length in tokens", {("Runs", "high"): shaping.lengths}),
        "agents": _agents(report),
        **(_scorer_charts(report.evaluation) if report.evaluation else {}),
    }
    return {name: chart for name, chart in charts.items() if chart and chart.labels}


def _over_time(
    trend: Trend, name: str, unit: Unit, measure: Callable[[Counts], float | None]
) -> Chart | None:
    """The second series is how many runs each point rests on."""
    known = {day: one for day, one in trend.tallies.items() if measure(one) is not None}
    series = [
        Series(name, [measure(one) for one in known.values()]),
        Series("Runs", [one.runs for one in known.values()], "plain"),
    ]
    days = [day.isoformat() for day in known]
    title = f"{name} by {trend.period}"
    return Chart("time", title, trend.period.title(), days, series, unit) if days[1:] else None


def _rewards_by_outcome(report: Report) -> Chart | None:
    names: dict[str, tuple[str, Colour]] = {
        "failure": ("Failed", "low"),
        "success": ("Succeeded", "high"),
        "": ("Other", "plain"),
    }
    groups = {name: Counter[float]() for name in names.values()}
    for (label, number), runs in report.sums.reward_bins.items():
        groups[names.get(label, names[""])][EDGES[number]] += runs
    return _histogram("Mean reward", groups, (0, 1))


def _histogram(
    measure: str,
    groups: Mapping[tuple[str, Colour], Values],
    span: tuple[float, float] | None = None,
) -> Chart | None:
    """Without a `span`, a few distinct values each get a bar of their own."""
    filled = {key: np.clip(list(own), -_LARGEST, _LARGEST) for key, own in groups.items() if own}
    if not filled:
        return None
    distinct = np.unique(np.concatenate(list(filled.values())))
    if span is None and len(distinct) <= BINS:
        labels, edges = [f"{value:.4g}" for value in distinct], np.append(distinct, np.inf)
    else:
        low, high = span or (distinct[0], distinct[-1])
        edges = np.linspace(low, high, BINS + 1)
        labels = [f"{start:.4g}" for start in edges[:-1]]
    bars = {
        key: np.histogram(values, edges, weights=list(groups[key].values()))[0]
        for key, values in filled.items()
    }
    series = [Series(name, runs.tolist(), colour) for (name, colour), runs in bars.items()]
    return Chart("bars", f"Runs by {measure.lower()}", measure, labels, series, "count")


def _intervals(
    title: str,
    across: str,
    rows: Sequence[tuple[str, float | None, float | None, float | None]],
    unit: Unit,
    mark: float | None,
) -> Chart:
    rows = [row for row in rows if row[1] is not None]
    series = [
        Series("Estimate", [value for _, value, _, _ in rows]),
        Series("Low", [low for _, _, low, _ in rows]),
        Series("High", [high for _, _, _, high in rows]),
    ]
    labels = [shorten(name, 24) for name, *_ in rows]
    return Chart("intervals", f"{title}, with 95% intervals", across, labels, series, unit, mark)


def _agents(report: Report) -> Chart:
    """Ordered by the low end, so that one lucky run does not lead."""
    busiest = sorted(report.agents[:_DRAWN_AGENTS], key=lambda one: -(one.low or 0))
    title = "Success rate of the busiest" if report.agents[_DRAWN_AGENTS:] else "Success rate"
    rows = [(one.agent, one.success_rate, one.low, one.high) for one in busiest]
    return _intervals(title, "Agent", rows, "percent", report.tally.success_rate)


def _scorer_charts(evaluation: Evaluation) -> dict[str, Chart]:
    scorers = evaluation.scorers
    aurocs = [(s.name, s.auroc.value, s.auroc.low, s.auroc.high) for s in scorers if s.auroc]
    charts = {"auroc": _intervals("AUROC", "Scorer", aurocs, "decimal", 0.5)}
    if scorers and (calibration := scorers[0].calibration):
        series = [
            Series("Mean reward", [one.mean_reward for one in calibration.bins], "plain"),
            Series("Success rate", [one.success_rate for one in calibration.bins]),
        ]
        groups = [str(number + 1) for number in range(len(calibration.bins))]
        title = f"Calibration of {scorers[0].name}"
        across = "Runs in groups, lowest reward first"
        charts["calibration"] = Chart("bars", title, across, groups, series, "decimal")
    return charts
