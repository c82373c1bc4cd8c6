"""Which runs a reader can open, where there are too many for all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Protocol, TypeVar

_BATCH_STEPS = 1000  # in memory at a time, and in one of the files that the browser loads


class _HasSteps(Protocol):
    @property
    def steps(self) -> int: ...


Run = TypeVar("Run", bound=_HasSteps)


def in_turn(rankings: Iterable[Sequence[str]]) -> list[str]:
    """The first run of each ranking, then the second of each, and so on."""
    return [run for run in chain.from_iterable(zip_longest(*rankings)) if run is not None]


def choose_runs(wanted: Iterable[str], successes: Mapping[str, str], cap: int) -> list[str]:
    """Up to `cap` runs. Each failure brings along its entry of `successes`, to be compared with."""
    pairs = ((run, successes.get(run, run)) for run in wanted)
    return list(islice(dict.fromkeys(chain.from_iterable(pairs)), cap))


def in_batches(runs: Iterable[Run]) -> Iterator[list[Run]]:
    batch, steps = [], 0
    for run in runs:
        batch.append(run)
        steps += max(1, run.steps)
        if steps >= _BATCH_STEPS:
            yield batch
            batch, steps = [], 0
    if batch:
        yield batch
