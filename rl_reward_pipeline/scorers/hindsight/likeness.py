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
_BLOCK = 150
_LONG_RUN = 10  # steps; in a shorter run every thought is about the same thing, and rightly so
_POOL_RUNS = 16
_POOL_STEPS = 7
_SAY = 0.5 ** np.arange(_POOL_STEPS)  # of a successful attempt's steps, from its last backwards


class Resemblance(msgspec.Struct, frozen=True, gc=False):
    """Cosines for one side of a step: its action, its result or its thought."""

    earlier: float  # with the closest earlier step
    earlier_step: int
    previous: float
    failed: float  # with the closest earlier step that ended in an error
    failed_step: int
    winning: float  # with the closest step near the end of another, successful attempt


class Likeness(msgspec.Struct, frozen=True, gc=False):
    action: Resemblance
    result: Resemblance
    thought: Resemblance


_UNLIKE = Resemblance(0.0, 0, 0.0, 0.0, 0, 0.0)


def likenesses(runs: Sequence[Sequence[StepFacts]], won: Sequence[bool]) -> Iterator[Likeness]:
    """One for each step of each run, in order. No run may be empty."""
    steps = [step for run in runs for step in run]
    layout = _Layout(runs, won)
    actions = WordSets([step.action for step in steps], distinct_words)
    results = WordSets([_result_text(step) for step in steps], distinct_words)
    said = [_thought(step) if len(run) >= _LONG_RUN else "" for run in runs for step in run]
    # By stems, since a thought that comes round again is seldom put the same way.
    thoughts = WordSets(said, _sorted_stems) if any(said) else None
    for start in range(0, len(steps), _BLOCK):
        block = _Block(layout, start, min(start + _BLOCK, len(steps)))
        yield from map(
            Likeness,
            block.resemblances(actions),
            block.resemblances(results),
            block.resemblances(thoughts) if thoughts else repeat(_UNLIKE),
        )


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
        self.owner = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
        self.index = np.array([step.index for run in runs for step in run])
        self.error = np.array([step.failed for run in runs for step in run])
        self.winning = np.zeros(len(self.owner))
        start = winners = 0
        for run, succeeded in zip(runs, won, strict=True):
            if succeeded and winners < _POOL_RUNS:
                winners += 1
                ending = [start + i for i, step in enumerate(run) if not step.idle][-_POOL_STEPS:]
                self.winning[ending[::-1]] = _SAY[: len(ending)]
            start += len(run)
        self.pool = np.flatnonzero(self.winning)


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
        self._earlier = own & (distance > 0) & (distance <= _WINDOW)
        self._previous = own & (distance == 1)
        self._failed = self._earlier & layout.error[columns]
        self._winning = ~own * layout.winning[columns]

    def resemblances(self, texts: WordSets) -> Iterator[Resemblance]:
        cosines = texts.cosines(self._columns)[self._rows]
        fields = (
            *self._closest(cosines * self._earlier),
            (cosines * self._previous).max(1),
            *self._closest(cosines * self._failed),
            (cosines * self._winning).max(1),
        )
        return map(Resemblance, *(field.tolist() for field in fields))

    def _closest(self, cosines: Floats) -> tuple[Floats, Integers]:
        return cosines.max(1), self._index[cosines.argmax(1)]
