"""How well step scores agree with labels and outcomes, with intervals from resampling tasks."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.core.labels import StepLabels
from rl_reward_pipeline.core.trajectory import Task

StepValues = Mapping[str, Sequence[float | None]]
"""By trajectory id: one number for each step, or None where there is no signal."""

Matching = Literal["position", "outcome"]
"""What two steps must share to be compared: outcome, run length and index, or outcome alone."""

RESAMPLES = 500
_AT_A_TIME = 100_000  # numbers in an array of resamples, which keeps it within the CPU's cache
_LEAST_BLAME = 1e-4  # so that one cause without any does not make the mean infinite

Floats = NDArray[np.float64]

_Ratios = Callable[[Floats], tuple[Floats, Floats]]
"""From weightings of the tasks, a column each, to a numerator and a denominator for each."""


@dataclass(frozen=True, slots=True)
class CauseFigures:
    """How well the blame agrees with labelled causes."""

    runs: int
    top_step: float  # the share of runs in which the step with most blame is a cause
    stated: float  # that step's mean blame, which should be the same
    log_loss_saved: float  # at 0, the blame is worth no more than spreading it evenly


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval. `count` is the pairs, tasks or runs behind it."""

    value: float
    low: float
    high: float
    count: int
    tasks: int

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True, slots=True)
class Comparison:
    """One item of an AUROC. Only items of one stratum are compared with each other."""

    task_id: str
    stratum: Hashable
    good: bool
    score: float


def auroc(
    items: Sequence[Comparison], baseline: Sequence[Comparison] | None = None
) -> Estimate | None:
    """The share of (good, bad) pairs in which the good item scores higher; ties count half.

    With `baseline`, the same items under another scorer, it is the gain over that scorer.
    None if there is no pair.
    """
    goods = {item.stratum for item in items if item.good}
    mixed = goods & {item.stratum for item in items if not item.good}
    tasks = sorted({item.task_id for item in items if item.stratum in mixed})
    if not tasks:
        return None
    ours = _pair_counter([item for item in items if item.stratum in mixed], tasks)
    if baseline is None:
        return _resampled(ours, len(tasks), len(items))
    theirs = _pair_counter([item for item in baseline if item.stratum in mixed], tasks)

    def gain(weights: Floats) -> tuple[Floats, Floats]:
        wins, pairs = ours(weights)
        return wins - theirs(weights)[0], pairs

    return _resampled(gain, len(tasks), len(items))


def matched_auroc(
    tasks: Sequence[Task],
    values: StepValues,
    labels: StepLabels,
    matching: Matching = "position",
    baseline: StepValues | None = None,
) -> Estimate | None:
    """AUROC over steps that outcome and position cannot tell apart, or the gain over `baseline`.

    A step without a score is left out, for both scorers if there are two.
    """
    ours, theirs = [], []
    for run in (run for task in tasks for run in task if run.id in values):
        for index, value in enumerate(values[run.id]):
            good = labels.get((run.id, index))
            other = value if baseline is None else baseline[run.id][index]
            if good is None or value is None or other is None:
                continue
            place = (len(run.steps), index) if matching == "position" else None
            ours.append(Comparison(run.task_id, (run.succeeded, place), good, value))
            theirs.append(Comparison(run.task_id, (run.succeeded, place), good, other))
    return auroc(ours, None if baseline is None else theirs)


def run_score(values: Sequence[float | None]) -> float | None:
    """A run's mean step value."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def best_of_n(tasks: Sequence[Task], values: StepValues) -> Estimate | None:
    """The success rate of each task's top-scored attempt. Tied attempts share the pick.

    `values` must come from scoring the tasks with their outcomes hidden.
    """
    picks = {}
    for task in tasks:
        scored = [
            (score, run.succeeded)
            for run in task
            if run.succeeded is not None and (score := run_score(values[run.id])) is not None
        ]
        if len(scored) > 1:
            picks[task[0].task_id] = [share_at_top(scored)]
    return mean_over_tasks(picks)


def root_cause_accuracy(
    runs: Iterable[tuple[str, Sequence[float], Collection[int]]],
) -> Estimate | None:
    """How often the step with the most blame is a labelled cause. Tied steps share the pick.

    Each run is given as its task's id, its steps' blame and its causes.
    """
    hits = defaultdict(list)
    for task_id, blame, causes in runs:
        hits[task_id].append(share_at_top([(part, i in causes) for i, part in enumerate(blame)]))
    return mean_over_tasks(hits)


def cause_figures(runs: Sequence[tuple[Sequence[float], Sequence[bool]]]) -> CauseFigures:
    """Of one or more failed runs, each as its steps' blame and which of them are causes."""
    hits, saved = [], []
    for blame, is_cause in runs:
        hits.append(share_at_top(list(zip(blame, is_cause, strict=True))))
        on_causes = max(_LEAST_BLAME, sum(compress(blame, is_cause)))
        saved.append(math.log(on_causes / fmean(is_cause)))
    return CauseFigures(len(runs), fmean(hits), fmean(max(b) for b, _ in runs), fmean(saved))


def mean_over_tasks(figures: Mapping[str, Sequence[float]]) -> Estimate | None:
    """The mean of figures that are listed by task id. None if there are none."""
    rows = [figures[task_id] for task_id in sorted(figures) if figures[task_id]]
    if not rows:
        return None
    sums, counts = np.array([(sum(row), len(row)) for row in rows], dtype=float).T

    def means(weights: Floats) -> tuple[Floats, Floats]:
        return np.vecdot(weights.T, sums), counts @ weights

    return _resampled(means, len(rows), len(rows))


def share_at_top(scored: Sequence[tuple[float, bool]]) -> float:
    top = max(score for score, _ in scored)
    return fmean(hit for score, hit in scored if score >= top - 1e-12)


def _pair_counter(items: Sequence[Comparison], tasks: Sequence[str]) -> _Ratios:
    """Counts the pairs won and the pairs in all, in linear time."""
    task_numbers = {task_id: number for number, task_id in enumerate(tasks)}
    strata: dict[Hashable, int] = {}
    stratum = np.array([strata.setdefault(item.stratum, len(strata)) for item in items])
    rank = np.unique([item.score for item in items], return_inverse=True)[1]
    task = np.array([task_numbers[item.task_id] for item in items])
    good = np.array([item.good for item in items])
    # With the bad items in order of stratum and score, a good item beats a stretch of them.
    lowest = stratum * len(items)
    level = lowest + rank
    order = np.argsort(level[~good])
    bad_levels, bad_tasks, good_tasks = level[~good][order], task[~good][order], task[good]
    first, first_tied, past_tied, past_last = (
        np.searchsorted(bad_levels, edge[good])
        for edge in (lowest, level, level + 1, lowest + len(items))
    )

    def count(weights: Floats) -> tuple[Floats, Floats]:
        before = np.zeros((len(bad_tasks) + 1, weights.shape[1]))
        np.cumsum(weights[bad_tasks], axis=0, out=before[1:])
        goods = weights[good_tasks]
        start, below, up_to, end = (
            np.einsum("ij,ij->j", goods, before[place])
            for place in (first, first_tied, past_tied, past_last)
        )
        return (below + up_to) / 2 - start, end - start

    return count


def _resampled(ratios: _Ratios, tasks: int, items: int) -> Estimate:
    """`ratios` works on arrays of up to `items` rows."""
    tops, bottoms = np.hstack([ratios(some) for some in _weightings(tasks, _AT_A_TIME // items)])
    low, high = np.quantile(tops[bottoms > 0] / bottoms[bottoms > 0], [0.025, 0.975])
    (top,), (bottom,) = ratios(np.ones((tasks, 1)))
    return Estimate(float(top / bottom), float(low), float(high), round(bottom), tasks)


def _weightings(tasks: int, at_a_time: int) -> Iterator[Floats]:
    """How often each task is drawn, with a column for each resample."""
    generator, left = np.random.default_rng(0), RESAMPLES
    while left:
        columns = min(left, max(1, at_a_time))
        cells = generator.integers(tasks, size=(columns, tasks)).T * columns + np.arange(columns)
        counts = np.bincount(cells.ravel(), minlength=tasks * columns)
        yield counts.reshape(tasks, columns).astype(float)
        left -= columns
