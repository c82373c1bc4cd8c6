"""For each step, the steps of its own run and of other attempts that it most resembles.

A step is compared with a bounded window of its run and a bounded pool of other attempts' last
steps, so the time is linear in the size of the task.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat

import msgspec
import numpy as np

from rl_reward_pipeline.core.facts.steps import StepFacts, clip
from rl_reward_pipeline.core.words import distinct_words, stems
from rl_reward_pipeline.scorers.hindsight.words import Floats, Integers, WordSets

_WINDOW = 100
_BLOCK = 120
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


def likenesses(runs: Sequence[Sequence[StepFacts]], won: Sequence[bool]) -> list[Likeness]:
    """One for each step of each run, in order. No run may be empty."""
    steps = [step for run in runs for step in run]
    actions = WordSets([step.action for step in steps], distinct_words)
    results = WordSets(list(map(_result_text, steps)), distinct_words)
    said = [_thought(step) if len(run) >= _LONG_RUN else "" for run in runs for step in run]
    # By stems, since a thought that comes round again is seldom put the same way.
    thoughts = WordSets(said, _sorted_stems) if any(said) else None
    found: list[Likeness] = []
    for block in _Layout(runs, won).blocks():
        found += map(
            Likeness,
            block.resemblances(actions, winning=True, failed=True),
            block.resemblances(results, winning=True),
            block.resemblances(thoughts) if thoughts else repeat(_UNLIKE),
        )
    return found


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


class _Layout:
    """The task's steps in one row, run after run."""

    def __init__(self, runs: Sequence[Sequence[StepFacts]], won: Sequence[bool]) -> None:
        lengths = np.array([len(run) for run in runs])
        self.run_start = (lengths.cumsum() - lengths).repeat(lengths)
        self.index = np.array([step.index for run in runs for step in run])
        self.error = np.array([step.failed for run in runs for step in run])
        say: dict[int, float] = {}
        start = winners = 0
        for run, succeeded in zip(runs, won, strict=True):
            if succeeded and winners < _POOL_RUNS and len(runs) > 1:
                winners += 1
                busy = [start + at for at, step in enumerate(run) if not step.idle]
                say.update(zip(reversed(busy), _SAY, strict=False))
            start += len(run)
        self.pool, self.say = np.array(list(say), np.intp), np.array(list(say.values()))

    def blocks(self) -> Iterator["_Block"]:
        """Cut between runs where it can be, since a block takes in the steps that led up to it."""
        start, end = 0, len(self.index)
        while start < end:
            stop = min(start + _BLOCK, end)
            if stop < end and self.run_start[stop] > start:
                stop = self.run_start[stop]
            yield _Block(self, start, stop)
            start = stop


class _Block:
    """Some consecutive steps. Each has a row: its window, oldest first, and then the pool."""

    def __init__(self, layout: _Layout, start: int, stop: int) -> None:
        self._rows = np.arange(stop - start)
        self._steps = steps = self._rows[:, None] + start
        first = layout.run_start[steps]
        self._width = width = min(_WINDOW, max(1, (steps - first).max()))
        window = steps - np.arange(width, 0, -1)
        self._others = np.empty((len(steps), width + len(layout.pool)), np.intp)
        self._others[:, :width], self._others[:, width:] = np.maximum(window, first), layout.pool
        self._earlier = window >= first
        self._index = layout.index[self._others[:, :width]]
        self._error = layout.error[self._others[:, :width]]
        self._say = (layout.run_start[layout.pool] != first) * layout.say

    def resemblances(
        self, texts: WordSets, *, winning: bool = False, failed: bool = False
    ) -> Iterator[Resemblance]:
        width = self._width
        cosines = texts.cosines(self._steps, self._others[:, : None if winning else width])
        earlier = cosines[:, :width] * self._earlier
        fields = [*self._closest(earlier), earlier[:, -1]]
        if winning:
            fields.append((cosines[:, width:] * self._say).max(1, initial=0.0))
        if failed:
            fields += self._closest(earlier * self._error)
        return map(Resemblance, *[field.tolist() for field in fields])

    def _closest(self, cosines: Floats) -> tuple[Floats, Integers]:
        closest = self._rows, cosines.argmax(1)
        return cosines[closest], self._index[closest]
