"""Which runs a reader can open, where there are too many for all."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest, nsmallest
from itertools import chain, islice, zip_longest

from rl_reward_pipeline.core.run_header import RunHeader


def most_novel(runs: Iterable[RunHeader], count: int) -> list[RunHeader]:
    measured = (run for run in runs if run.novelty is not None)
    return nlargest(count, measured, key=lambda run: run.novelty or 0.0)


def choose_runs(runs: Sequence[RunHeader], cited: Iterable[RunHeader], cap: int) -> list[RunHeader]:
    """Of `runs`, newest first: the `cited`, then the most telling, up to `cap`.

    Each failure brings along the latest success at its task, to be compared with.
    """
    if len(runs) <= cap:
        return list(runs)
    successes = {run.task_id: run.id for run in reversed(runs) if run.label == "success"}
    chosen: dict[str, None] = {}
    for run in chain(cited, _most_telling(runs, cap)):
        chosen[run.id] = None
        if run.label == "failure" and run.task_id in successes:
            chosen[successes[run.task_id]] = None
        if len(chosen) >= cap:
            break
    kept = set(islice(chosen, cap))
    return [run for run in runs if run.id in kept]


def _most_telling(runs: Sequence[RunHeader], count: int) -> Iterator[RunHeader]:
    """In turn: the latest failures, the surest blame, the lowest rewards, the latest runs."""
    failed = [run for run in runs if run.label == "failure"]
    rewarded = (run for run in runs if run.mean_reward is not None)
    rankings = zip_longest(
        failed[:count],
        nlargest(count, failed, key=lambda run: run.diagnosis.confidence if run.diagnosis else 0.0),
        nsmallest(count, rewarded, key=lambda run: run.mean_reward or 0.0),
        runs[:count],
    )
    return (run for run in chain.from_iterable(rankings) if run is not None)
