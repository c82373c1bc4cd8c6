"""For each step, the steps of its own run and of other attempts that it most resembles.

A step is compared with a bounded window of its run and a bounded pool of other attempts' last
steps, so the time is linear in the size of the task.
"""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.scorers.hindsight.words import Floats, Integers, WordSets

_WINDOW = 100
_BLOCK = 150
_POOL_RUNS = 16
_POOL_STEPS = 7
_FADING = 0.5  # of a successful step's say, for each step between it and the end


class Resemblance(msgspec.Struct, frozen=True, gc=False):
    """Cosines for one side of a step: its action or its result."""

    earlier: float  # with the closest earlier step
    earlier_step: int
    previous: float
    failed: float  # with the closest earlier step that ended in an error
    failed_step: int
    winning: float  # with the closest step near the end of another, successful attempt
    shared: float  # with the end of the other attempts, on average, however they ended


class Likeness(msgspec.Struct, frozen=True, gc=False):
    action: Resemblance
    result: Resemblance


def likenesses(runs: Sequence[Sequence[StepFacts]], won: Sequence[bool]) -> Iterator[Likeness]:
    """One for each step of each run, in order. No run may be empty."""
    steps = [step for run in runs for step in run]
    layout = _Layout(runs, won)
    actions = WordSets([step.action for step in steps])
    results = WordSets([_result_text(step) for step in steps])
    for start in range(0, len(steps), _BLOCK):
        block = _Block(layout, start, min(start + _BLOCK, len(steps)))
        yield from map(Likeness, block.resemblances(actions), block.resemblances(results))


def _result_text(step: StepFacts) -> str:
    return "" if step.result is None else clip(step.result) or "_empty_"


class _Layout:
    """The task's steps in one row, run after run."""

    def __init__(self, runs: Sequence[Sequence[StepFacts]], won: Sequence[bool]) -> None:
        self.owner = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
        self.index = np.array([step.index for run in runs for step in run])
        self.error = np.array([step.failed for run in runs for step in run])
        self.winning = np.zeros(len(self.owner))
        self.closing = np.zeros(len(self.owner), dtype=bool)
        start = winners = 0
        for number, (run, succeeded) in enumerate(zip(runs, won, strict=True)):
            ending = [start + i for i, step in enumerate(run) if not step.idle][::-1]
            if succeeded and winners < _POOL_RUNS:
                winners += 1
                self.winning[ending[:_POOL_STEPS]] = _FADING ** np.arange(len(ending[:_POOL_STEPS]))
            if number < _POOL_RUNS:
                self.closing[ending[:1]] = True
            start += len(run)
        self.pool = np.flatnonzero((self.winning > 0) | self.closing)


class _Block:
    """Some consecutive steps, and which other steps each is compared with."""

    def __init__(self, layout: _Layout, start: int, stop: int) -> None:
        nearby = np.arange(max(0, start - _WINDOW), stop)
        self._columns: Integers = np.union1d(nearby, layout.pool)
        rows, columns = np.arange(start, stop), self._columns
        self._rows = np.searchsorted(columns, rows)
        self._index = layout.index[columns]
        own = layout.owner[rows, None] == layout.owner[columns]
        distance = rows[:, None] - columns
        closing = ~own & layout.closing[columns]
        self._earlier = own & (distance > 0) & (distance <= _WINDOW)
        self._previous = own & (distance == 1)
        self._failed = self._earlier & layout.error[columns]
        self._winning = ~own * layout.winning[columns]
        self._closing = closing * ~layout.error[columns] / np.maximum(closing.sum(1), 1)[:, None]

    def resemblances(self, texts: WordSets) -> Iterator[Resemblance]:
        cosines = texts.cosines(self._columns)[self._rows]
        fields = (
            *self._closest(cosines * self._earlier),
            (cosines * self._previous).max(1),
            *self._closest(cosines * self._failed),
            (cosines * self._winning).max(1),
            (cosines * self._closing).sum(1),
        )
        return map(Resemblance, *(field.tolist() for field in fields))

    def _closest(self, cosines: Floats) -> tuple[Floats, Integers]:
        return cosines.max(1), self._index[cosines.argmax(1)]
