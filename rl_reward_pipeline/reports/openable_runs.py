"""The files that hold the steps of the runs that a static page can open."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import msgspec

from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.reports.report_files import kind_of_part, read_data, write_data
from rl_reward_pipeline.reports.run_cards import Card, list_row, run_details
from rl_reward_pipeline.reports.selection import in_batches
from rl_reward_pipeline.reports.settings import ReportSettings

_Drawn = tuple[Card, msgspec.Raw]  # a run's row, and its steps as JSON
_Batch = dict[str, _Drawn | None]  # by run; None where it is yet to be drawn
_Job = tuple[_Batch, Callable[[], list[_Drawn]]]


class EarlierRuns:
    """Those in the last report's `files`. The `unchanged` need not be drawn again."""

    def __init__(self, folder: Path, files: Iterable[str], unchanged: Container[str]) -> None:
        lists = (name for name in files if kind_of_part(name) == "runs")
        self._rows = {row["id"]: row for name in lists for row in read_data(folder, name, Card)}
        self._steps = lru_cache(2)(partial(read_data, folder, entry=msgspec.Raw))
        self._unchanged = unchanged

    def get(self, run_id: str) -> _Drawn | None:
        row = self._rows.get(run_id) if run_id in self._unchanged else None
        steps = self._steps(row["part"]) if row else None
        return (row, steps[row["place"]]) if row and steps else None


def write_openable(
    folder: Path,
    runs: Iterable[RunHeader],
    load: Callable[[Iterable[str]], list[ScoredRun]],
    earlier: EarlierRuns,
    settings: ReportSettings,
    do: Callable[[Iterable[_Job]], Iterable[tuple[_Batch, list[_Drawn]]]],
) -> dict[str, Card]:
    """Returns their rows, by id. A run that is gone by now is left out.

    `do` does the jobs that draw them, perhaps in other processes.
    """

    def jobs() -> Iterator[_Job]:
        for batch in in_batches(sorted(runs, key=lambda run: (run.task_id, run.id))):
            kept = {run.id: earlier.get(run.id) for run in batch}
            yield kept, partial(_draw_all, load, [one for one in kept if not kept[one]], settings)

    rows: dict[str, Card] = {}
    for kept, fresh in do(jobs()):
        drawn = kept | {row["id"]: (row, steps) for row, steps in fresh}
        rows |= {row["id"]: row for row in _write(folder, list(filter(None, drawn.values())))}
    return rows


def write_runs(folder: Path, runs: list[ScoredRun], settings: ReportSettings) -> list[Card]:
    """Write their steps in one file, and return their rows, which say where."""
    return _write(folder, [_draw(run, settings) for run in runs])


def _draw_all(
    load: Callable[[Iterable[str]], list[ScoredRun]], run_ids: list[str], settings: ReportSettings
) -> list[_Drawn]:
    return [_draw(run, settings) for run in load(run_ids)]


def _draw(run: ScoredRun, settings: ReportSettings) -> _Drawn:
    steps = msgspec.json.encode(run_details(run, settings.max_characters))
    return list_row(run), msgspec.Raw(steps)


def _write(folder: Path, runs: Sequence[_Drawn]) -> list[Card]:
    part = write_data(folder, "steps", [steps for _, steps in runs])
    return [row | {"part": part, "place": place} for place, (row, _) in enumerate(runs)]
