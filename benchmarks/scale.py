"""The whole pipeline on a large history, through the real command line, against an earlier release.

    python -m benchmarks.scale DATA_DIR

Both read the same logs: copies of a public set (see `history.py`), spread over 90 days.
"""

import argparse
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.history import History, load_set
from benchmarks.queue import write_queue
from benchmarks.releases import (
    CHECKOUT,
    Cost,
    measure,
    megabytes_in,
    precompile,
    stage_seconds,
    unpack,
)

_DAYS = 90
_THEN, _NOW = "earlier", "today"
_STATE = ".rl_reward"
_SHOWN_SHARE = 0.01
_PARTS = ("nights", "tenth", "migration", "queue")


@dataclass(frozen=True)
class Bench:
    """A project for each release, side by side in `folder`, on one source."""

    releases: Mapping[str, Path]
    folder: Path

    def configure(self, source: str) -> None:
        for name in self.releases:
            (self.folder / name).mkdir(parents=True)
            config = self.folder / name / "rl_reward.toml"
            config.write_text(f"repositories = []\n[[sources]]\n{source}\n")

    def night(self, title: str, *, by_stage: bool = False) -> dict[str, Cost]:
        print(title, flush=True)
        costs = {}
        for name, code in self.releases.items():
            costs[name] = cost = measure(code, self.folder / name, "run", "--json")
            summary = json.loads(cost.printed)
            counts = f"{summary['steps']:,} steps stored, {summary['scored']:,} runs scored"
            print(f"  {name}: {_described(cost)}; {counts}", flush=True)
            if by_stage:
                _print_stages(self.folder / name, cost)
        return costs

    def sizes(self) -> dict[str, float]:
        sizes = {name: megabytes_in(self.folder / name / _STATE) for name in self.releases}
        for name, size in sizes.items():
            dagster = megabytes_in(self.folder / name / _STATE / "dagster")
            print(f"  {name}: {size:,.1f} MB in {_STATE}/, of which Dagster's {dagster:,.1f} MB")
        return sizes


def _described(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU), {cost.megabytes:,.0f} MB"


def _print_stages(project: Path, cost: Cost) -> None:
    stages = stage_seconds(project, cost)
    shown = {name: spent for name, spent in stages.items() if spent >= _SHOWN_SHARE * cost.seconds}
    shown["other steps"] = sum(stages.values()) - sum(shown.values())
    shown["outside the steps: imports, Dagster, the summary"] = cost.seconds - sum(stages.values())
    for name, spent in shown.items():
        print(f"    {spent:6.1f} s {spent / cost.seconds:4.0%}  {name}", flush=True)


def _row(measure: str, then: str, now: str, result: str, target: str, is_met: bool) -> str:
    return f"| {measure} | {then} | {now} | {result} | {target}: {'met' if is_met else 'missed'} |"


def _faster(measure: str, costs: Mapping[str, Cost], target: float) -> str:
    then, now = costs[_THEN].seconds, costs[_NOW].seconds
    result, is_met = f"{then / now:.2f} times as fast", then / now >= target
    return _row(measure, f"{then:.1f} s", f"{now:.1f} s", result, f"{target:g} times", is_met)


def _cold(bench: Bench, history: History, steps: int) -> tuple[Cost, list[str]]:
    bench.configure('path = "../logs"')
    history.write(bench.folder / "logs", "old", steps, _DAYS)
    title = f"{steps:,} steps, from an empty store to finished reports"
    cold, sizes = bench.night(title, by_stage=True), bench.sizes()
    share, peak = sizes[_NOW] / sizes[_THEN], cold[_NOW].megabytes
    on_disk = [f"{sizes[name]:,.0f} MB" for name in (_THEN, _NOW)]
    in_memory = [f"{cold[name].megabytes:,.0f} MB" for name in (_THEN, _NOW)]
    return cold[_NOW], [
        _faster(title, cold, 2.5),
        _row(f"All of `{_STATE}/`", on_disk[0], on_disk[1], f"{share:.0%}", "50%", share <= 0.5),
        _row("Memory, all processes", in_memory[0], in_memory[1], "", "1,500 MB", peak < 1500),
    ]


def _nights(bench: Bench, history: History, steps: int) -> list[str]:
    idle = bench.night("A night with nothing new")
    history.write(bench.folder / "logs", "new", steps // 100, 1)
    grown = bench.night("A night with 1% new", by_stage=True)
    bench.sizes()
    run_id = next(history.runs("old", 1, 1))["id"]
    lookups = [measure(CHECKOUT, bench.folder / _NOW, "task", run_id) for _ in range(5)]
    median = sorted(lookups, key=lambda cost: cost.seconds)[2]
    print(f"rl-reward task, median of 5\n  {_NOW}: {_described(median)}")
    return [_faster("A night with nothing new", idle, 3), _faster("A night with 1% new", grown, 3)]


def _tenth(folder: Path, history: History, steps: int, whole: Cost) -> str:
    bench = Bench({_NOW: CHECKOUT}, folder)
    bench.configure('path = "../logs"')
    history.write(folder / "logs", "old", steps // 10, _DAYS)
    tenth = bench.night("A tenth of the history, from an empty store")[_NOW]
    growth = whole.seconds / tenth.seconds
    times, result = f"{tenth.seconds:.1f} s, then {whole.seconds:.1f} s", f"{growth:.1f} times"
    return _row("Ten times the data", "", times, result, "11 times", growth <= 11)


def _migration(project: Path) -> None:
    """`status` opens the store, which migrates it. `run` then does what the upgrade made stale."""
    print(f"The earlier release's store, of {megabytes_in(project / _STATE):,.0f} MB", flush=True)
    for command, title in (("status", "migrated"), ("run", "the first run after that")):
        cost = measure(CHECKOUT, project, command, "--json")
        print(f"  {title}: {_described(cost)}; {megabytes_in(project / _STATE):,.0f} MB on disk")


def _queue(bench: Bench, tasks: int) -> str:
    bench.configure('url = "sqlite:///../queue.db"')
    write_queue(bench.folder / "queue.db", tasks)
    bench.night(f"A queue of {tasks:,} tasks, from an empty store")
    title = f"An unchanged queue of {tasks:,} tasks"
    return _faster(title, bench.night(title), 3)


def benchmark(options: argparse.Namespace, folder: Path) -> None:
    releases = {_THEN: unpack(options.against, folder / "release"), _NOW: CHECKOUT}
    for code in releases.values():
        precompile(code)
    history = History(load_set(options.data, options.set))
    logs = Bench(releases, folder / "whole")
    cold, rows = _cold(logs, history, options.steps)
    if "nights" not in options.skip:
        rows += _nights(logs, history, options.steps)
    if "tenth" not in options.skip:
        rows.append(_tenth(folder / "tenth", history, options.steps, cold))
    if "migration" not in options.skip:
        _migration(logs.folder / _THEN)
    if "queue" not in options.skip:
        rows.append(_queue(Bench(releases, folder / "queue"), options.tasks))
    print(f"\n| Measure | {options.against} | Today | Ratio | Target |\n|---|---|---|---|---|")
    print(*rows, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `datasets.py` describes")
    parser.add_argument("--set", default="sql", help="sql, bash, airline, retail or a labelled one")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--tasks", type=int, default=10_000, help="of the queue")
    parser.add_argument("--against", default="0084b04", help="a commit; by default, format 1's")
    parser.add_argument("--skip", nargs="+", default=[], choices=_PARTS)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        benchmark(options, (options.keep or Path(scratch)).absolute())


if __name__ == "__main__":
    main()
