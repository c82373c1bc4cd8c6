"""A conditional logit over traits, pulled toward the shipped odds, and its test on held-out tasks.

Blame and reward are one problem: a choice among a run's steps, or between a step and nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize

from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.model.lessons.lesson import Weights
from rl_reward_pipeline.model.lessons.traits import GROUPS, SHIPPED, Traits, group_of

Floats = NDArray[np.float64]
Folds = frozenset[int]

_FREEDOMS = (0.5, 1.0, 2.0)  # times each group's spread. At 0, the shipped odds are only rescaled
_ALWAYS_FREE = ("shipped", "level")
_MODEL_WEIGHT = 0.5  # a strong model names the cause about half the time
MARGIN = 1.0  # the held-out labels must be e times as likely
_LIKELY, _CLEARLY = 0.5, 2.0  # a lead, in standard errors
_SMALLEST_WEIGHT = 0.002


@dataclass(frozen=True, slots=True)
class Choice:
    """Options, of which labels name one or more as right."""

    family_id: str
    options: Sequence[Traits]
    right: Sequence[bool]
    by_model: bool = False


class Fit(NamedTuple):
    weights: Weights
    gain_on_people: float  # the log loss that it saved on their held-out labels


class Table:
    """The options of many choices, a row each."""

    def __init__(self, traits: Any, shipped: Floats, right: Floats, sizes: NDArray[Any]) -> None:
        self.traits, self.shipped, self.right, self.sizes = traits, shipped, right, sizes
        self.firsts = np.cumsum(sizes) - sizes
        self.choice = np.repeat(np.arange(len(sizes)), sizes)

    def only(self, chosen: NDArray[np.bool_]) -> "Table":
        rows = chosen[self.choice]
        return Table(self.traits[rows], self.shipped[rows], self.right[rows], self.sizes[chosen])

    def losses(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each choice's log loss, and its slope in each option's log-odds."""
        odds = self.shipped + self.traits @ weights
        raised = np.exp(np.maximum(odds - np.maximum.reduceat(odds, self.firsts)[self.choice], -50))
        chances = raised / np.add.reduceat(raised, self.firsts)[self.choice]
        on_right = np.add.reduceat(chances * self.right, self.firsts)
        return -np.log(on_right), chances * (1 - self.right / on_right[self.choice])


class Teacher:
    """Fits on any of the folds. Nothing of the others is read, even to decide on a fit."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        options = [option for choice in choices for option in choice.options]
        self.names = sorted({name for option in options for name in option})
        self._table = Table(
            self._matrix(options),
            np.array([option.get(SHIPPED, 0.0) for option in options]),
            np.array([right for choice in choices for right in choice.right], dtype=float),
            np.array([len(choice.options) for choice in choices]),
        )
        self._family = np.unique([choice.family_id for choice in choices], return_inverse=True)[1]
        self._fold = np.array([fold_of(choice.family_id) for choice in choices])
        self._by_model = np.array([choice.by_model for choice in choices])
        self._counts = np.where(self._by_model, _MODEL_WEIGHT, 1.0)
        groups = [group_of(name) for name in self.names]
        self._spread = np.array([GROUPS[group].spread for group in groups])
        self._min_tasks = np.array([GROUPS[group].min_tasks for group in groups])
        self._always_free = np.isin(groups, _ALWAYS_FREE)
        rows = np.arange(len(options))
        own = sparse.csr_matrix((np.ones(len(rows)), (self._family[self._table.choice], rows)))
        self._shown = (own @ abs(self._table.traits)) > 0  # by family and trait
        self._fits: dict[tuple[Folds, float], Floats] = {}

    def lesson(self, left_out: int | None, *, may_only_rescale: bool) -> Fit:
        """From all folds but one. It has no weights unless held-out labels favour them."""
        folds = frozenset(self._fold.tolist()) - {left_out}
        if len(folds) < 2:
            return Fit({}, 0.0)
        shipped = self._table.losses(np.zeros(len(self.names)))[0]
        shipped *= np.isin(self._fold, list(folds))
        gains = {one: shipped - self._held_out_losses(folds, one) for one in (0.0, *_FREEDOMS)}
        best = max(_FREEDOMS, key=lambda freedom: self._counts @ gains[freedom])
        beyond = gains[best] - gains[0.0]
        # Where only the order counts, rescaling is no gain, and a slight one often spoils it.
        adds = self._counts @ beyond > 0 if may_only_rescale else self._favoured(beyond, _CLEARLY)
        if not (adds and self._favoured(gains[best])):
            best = 0.0
            if not (may_only_rescale and self._favoured(gains[best])):
                return Fit({}, 0.0)
        return Fit(self._named(self._fit(folds, best)), float(gains[best][~self._by_model].sum()))

    def _favoured(self, gains: Floats, errors: float = _LIKELY) -> bool:
        by_family = np.bincount(self._family, self._counts * gains)
        by_family = by_family[by_family != 0]
        luck = by_family.std() * np.sqrt(len(by_family)) if len(by_family) else 0.0
        return bool(by_family.sum() > max(MARGIN, errors * luck))

    def _held_out_losses(self, folds: Folds, freedom: float) -> Floats:
        """For each choice of these folds, under a fit to the others of them; 0 for the rest."""
        losses = np.zeros(len(self._fold))
        for fold in folds:
            own = self._fold == fold
            losses[own] = self._table.losses(self._fit(folds - {fold}, freedom))[0][own]
        return losses

    def _fit(self, folds: Folds, freedom: float) -> Floats:
        if (folds, freedom) not in self._fits:
            taught = np.isin(self._fold, list(folds))
            tasks = np.asarray(self._shown[np.unique(self._family[taught])].sum(axis=0)).ravel()
            spread = self._spread * np.where(self._always_free, 1.0, freedom)
            spread *= tasks >= self._min_tasks
            found = _likeliest(self._table.only(taught), self._counts[taught], spread)
            self._fits[folds, freedom] = found
        return self._fits[folds, freedom]

    def _matrix(self, options: Sequence[Traits]) -> Any:
        column = {name: number for number, name in enumerate(self.names)}
        values = [value for option in options for value in option.values()]
        columns = [column[name] for option in options for name in option]
        starts = np.cumsum([0, *map(len, options)])
        return sparse.csr_matrix((values, columns, starts), (len(options), len(column)))

    def _named(self, weights: Floats) -> Weights:
        pairs = zip(self.names, weights.round(3).tolist(), strict=True)
        return {name: weight for name, weight in pairs if abs(weight) >= _SMALLEST_WEIGHT}


def _likeliest(table: Table, counts: Floats, spread: Floats) -> Floats:
    """Each weight has a normal prior around 0. It is solved for in units of that prior's spread."""
    weights, free = np.zeros(len(spread)), np.flatnonzero(spread)
    if not free.size:
        return weights
    scaled = (table.traits[:, free] @ sparse.diags(spread[free])).tocsr()
    own, row_counts = Table(scaled, table.shipped, table.right, table.sizes), counts[table.choice]
    transposed = scaled.T

    def objective(units: Floats) -> tuple[float, Floats]:
        losses, slopes = own.losses(units)
        slope = transposed @ (row_counts * slopes) + units
        return float(counts @ losses + units @ units / 2), slope

    options = {"ftol": 1e-5, "maxiter": 100}
    found = minimize(objective, np.zeros(free.size), jac=True, method="L-BFGS-B", options=options)
    weights[free] = found.x * spread[free]
    return weights
