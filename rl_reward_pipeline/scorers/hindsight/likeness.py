"""For each step, the steps of its own run and of other attempts that it most resembles.

A step is compared with a bounded window of its run and a bounded pool of other attempts' last
steps, so the time is linear in the size of the task.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import TypeVar

import msgspec
import numpy as np

from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import distinct_words, stems
from rl_reward_pipeline.scorers.hindsight.words import Floats, Integers, WordSets

Runs = Sequence[tuple[Trajectory, Sequence[StepFacts]]]
"""A task's attempts, with the steps that each reached: at least one."""
Item = TypeVar("Item")

_WINDOW = 100
_BLOCK = 120  # steps whose texts are multiplied as one table
_LOT = 600  # steps: enough to make a call of NumPy worth its cost, few enough for the CPU's cache
_LONG_RUN = 10  # steps; in a shorter run every thought is about the same thing, and rightly so
_POOL_RUNS = 16
_POOL_STEPS = 7
_SAY = [0.5**back for back in range(_POOL_STEPS)]  # of a successful attempt's last steps


class Resemblance(msgspec.Struct, frozen=True, gc=False):
    """Cosines for one side of a step: its action, its result or its thought."""

    earlier: float  # with the closest earlier step
    earlier_step: int
    previous: float
    winning: float = 0.0  # with the closest step near the end of another, successful attempt
    failed: float = 0.0  # with the closest earlier step that ended in an error
    failed_step: int = 0


class Likeness(msgspec.Struct, frozen=True, gc=False):
    action: Resemblance
    result: Resemblance  # without `failed`
    thought: Resemblance  # nor `winning`


_UNLIKE = Resemblance(0.0, 0, 0.0)


def likenesses(tasks: Iterable[Runs]) -> Iterator[Likeness]:
    """One for each step of each run of each task, in order."""
    for lot in _lots(tasks, lambda runs: sum(len(steps) for _, steps in runs)):
        steps = [[step for _, own in runs for step in own] for runs in lot]
        actions = WordSets([[step.action for step in own] for own in steps], distinct_words)
        results = WordSets([list(map(_result_text, own)) for own in steps], distinct_words)
        said = list(map(_thoughts, lot))
        # By stems, since a thought that comes round again is seldom put the same way.
        thoughts = WordSets(said, _sorted_stems) if any(map(any, said)) else None
        layout = _Layout(lot)
        for blocks in _lots(layout.blocks, lambda block: len(block.steps)):
            pairs = _Pairs(layout, blocks)
            yield from map(
                Likeness,
                pairs.resemblances(actions, winning=True, failed=True),
                pairs.resemblances(results, winning=True),
                pairs.resemblances(thoughts) if thoughts else repeat(_UNLIKE),
            )


def _lots(items: Iterable[Item], steps_in: Callable[[Item], int]) -> Iterator[list[Item]]:
    lot, steps = [], 0
    for item in items:
        lot.append(item)
        steps += steps_in(item)
        if steps >= _LOT:
            yield lot
            lot, steps = [], 0
    if steps:
        yield lot


def _thoughts(runs: Runs) -> list[str]:
    return [_thought(step) if len(own) >= _LONG_RUN else "" for _, own in runs for step in own]


def _thought(step: StepFacts) -> str:
    """What the agent said or reasoned on its way to a call, without any code."""
    logged = step.logged
    if not step.call or not (logged.text or logged.reasoning):
        return ""
    said = logged.text if logged.calls else _prose(logged.text)
    return clip(f"{logged.reasoning} {said}".strip())


def _prose(message: str) -> str:
    """Of a message that a program answered. With no code block, all of it is the command."""
    parts = message.split("```")
    return " ".join(parts[::2]) if len(parts) > 1 else ""


def _sorted_stems(text: str) -> list[str]:
    """A set's order differs between processes, and with it the rounding of a sum."""
    return sorted(stems(text))


def _result_text(step: StepFacts) -> str:
    return "" if step.result is None else clip(step.result) or "_empty_"


class _Block(msgspec.Struct, frozen=True):
    """Some consecutive steps of one task, and those that they are compared with."""

    steps: range
    leading_up: range  # the window of its first step
    pool: dict[int, float]  # with the say of each


class _Layout:
    """The steps in one row, run after run and task after task."""

    def __init__(self, tasks: Sequence[Runs]) -> None:
        self.blocks: list[_Block] = []
        run_start: list[int] = []
        for runs in tasks:
            start = len(run_start)
            for _, steps in runs:
                run_start += [len(run_start)] * len(steps)
            self.blocks += _blocks(run_start, start, _pool(runs, start))
        steps = [step for runs in tasks for _, own in runs for step in own]
        self.run_start = np.array(run_start)
        self.index = np.array([step.index for step in steps])
        self.error = np.array([step.failed for step in steps])


def _pool(runs: Runs, start: int) -> dict[int, float]:
    pool: dict[int, float] = {}
    winners = 0
    for run, steps in runs if len(runs) > 1 else ():
        if run.succeeded and winners < _POOL_RUNS:
            winners += 1
            busy = [start + at for at, step in enumerate(steps) if not step.idle]
            pool.update(zip(reversed(busy), _SAY, strict=False))
        start += len(steps)
    return pool


def _blocks(run_start: Sequence[int], start: int, pool: dict[int, float]) -> Iterator[_Block]:
    """From `start` to the end. Cut between runs where it can be, so that nothing leads up."""
    while start < len(run_start):
        stop = min(start + _BLOCK, len(run_start))
        if stop < len(run_start) and run_start[stop] > start:
            stop = run_start[stop]
        yield _Block(range(start, stop), range(max(run_start[start], start - _WINDOW), start), pool)
        start = stop


class _Pairs:
    """A row for each step of some blocks: its window, oldest first, and then its pool."""

    def __init__(self, layout: _Layout, blocks: Sequence[_Block]) -> None:
        members: list[int] = []
        say: list[float] = []
        rows: list[int] = []
        ends = []
        for block in blocks:
            members += block.leading_up
            rows += range(len(members), len(members) + len(block.steps))
            members += block.steps
            say += [0.0] * (len(members) - len(say)) + list(block.pool.values())
            members += block.pool
            ends.append(len(members))
        self._members = np.array(members)
        self._groups = np.searchsorted(ends, np.arange(len(members)), side="right")
        self._own = own = np.array(rows)[:, None]
        run_start = layout.run_start[self._members]
        depth = (self._members - run_start)[own]
        back = np.arange(min(_WINDOW, max(1, depth.max())), 0, -1)
        # A row with less to compare is filled up with steps that have no say in it.
        self._window, self._earlier = own - np.minimum(back, depth), back <= depth
        last = np.array(ends)[self._groups[own]] - 1
        self._pool = np.maximum(own, last - np.arange(max(len(block.pool) for block in blocks)))
        self._say = np.array(say)[self._pool] * (run_start[self._pool] != run_start[own])
        self._index = layout.index[self._members][self._window]
        self._error = layout.error[self._members][self._window]

    def resemblances(
        self, texts: WordSets, *, winning: bool = False, failed: bool = False
    ) -> Iterator[Resemblance]:
        width = self._window.shape[1]
        others = np.hstack([self._window, self._pool]) if winning else self._window
        cosines = texts.cosines(self._members, self._groups, self._own, others)
        earlier = cosines[:, :width] * self._earlier
        fields = [*self._closest(earlier), earlier[:, -1]]
        if winning:
            fields.append((cosines[:, width:] * self._say).max(1, initial=0.0))
        if failed:
            fields += self._closest(earlier * self._error)
        return map(Resemblance, *[field.tolist() for field in fields])

    def _closest(self, cosines: Floats) -> tuple[Floats, Integers]:
        closest = np.arange(len(cosines)), cosines.argmax(1)
        return cosines[closest], self._index[closest]
