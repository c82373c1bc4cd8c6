"""The learning curves: one panel a task, one line an estimator."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.training.learner import GOAL, GROUP_SIZE, WINDOW

Seeds = Sequence[Sequence[float]]
"""For each seed, the success rate of each group."""

_COLUMNS = 4


def draw(curves: Mapping[str, Mapping[str, Seeds]], path: Path) -> None:
    rows = math.ceil(len(curves) / _COLUMNS)
    figure = Figure(figsize=(3 * _COLUMNS, 2.1 * rows), layout="constrained")
    for number, (task, by_estimator) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, _COLUMNS, number, ylim=(0, 1))
        axes.set_title(task, fontsize=10)
        axes.axhline(GOAL, color="grey", linestyle=":")
        for name, seeds in by_estimator.items():
            middle = _median_curve(seeds)
            axes.plot(GROUP_SIZE * np.arange(1, len(middle) + 1), middle, label=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Episodes")
    figure.supylabel("Success rate, median over seeds")
    figure.savefig(path, dpi=80)


def _median_curve(seeds: Seeds) -> np.ndarray:
    """Up to where the median seed reached the goal. A seed that stopped keeps its last rate."""
    length = math.ceil(np.median([len(rates) for rates in seeds]))
    recent = [np.convolve(rates, np.ones(WINDOW) / WINDOW)[: len(rates)] for rates in seeds]
    return np.median([np.pad(rates, (0, length), "edge")[:length] for rates in recent], axis=0)
