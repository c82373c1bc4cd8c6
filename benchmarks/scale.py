"""The whole pipeline on a large history, through the real command line.

    python -m benchmarks.scale DATA_DIR

The history is the InterCode SQL runs, copied under new ids and tasks and spread over 90 days.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets import DATA_SETS, Record

_DAYS = 90
_RUNS_PER_FILE = 500


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.megabytes:,.0f} MB"


def copies(records: Sequence[Record], prefix: str, steps: int, days: int) -> Iterator[Record]:
    """Runs with at least `steps` steps in all. A task's attempts fall on different days."""
    by_task, now = sorted(records, key=lambda record: record["task_id"]), datetime.now(UTC)
    for number in count():
        copy, position = divmod(number, len(by_task))
        record = by_task[position]
        yield record | {
            "id": f"{prefix}{copy}:{record['id']}",
            "task_id": f"{prefix}{copy}:{record['task_id']}",
            "finished_at": (now - timedelta(number % days)).isoformat(),
        }
        steps -= sum(message["role"] == "assistant" for message in record["messages"])
        if steps <= 0:
            return


def write_logs(folder: Path, prefix: str, runs: Iterator[Record]) -> None:
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    (folder / "rl_reward.toml").write_text('repositories = []\n[[sources]]\npath = "logs"\n')
    for number in count():
        if not (lines := [f"{json.dumps(run)}\n" for run in islice(runs, _RUNS_PER_FILE)]):
            return
        (folder / "logs" / f"{prefix}-{number:05}.jsonl").write_text("".join(lines))


def measure(folder: Path, *arguments: str) -> tuple[Cost, str]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "rl_reward_pipeline", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"rl-reward {' '.join(arguments)} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu, usage.ru_maxrss / 1024), printed


def night(folder: Path, title: str) -> Cost:
    cost, printed = measure(folder, "run", "--json")
    summary = json.loads(printed)
    print(f"{title}: {cost}; {summary['steps']:,} steps stored, {summary['scored']:,} runs scored")
    return cost


def benchmark(records: Sequence[Record], steps: int, folder: Path) -> None:
    small, large = folder / "tenth", folder / "whole"
    write_logs(small, "old", copies(records, "old", steps // 10, _DAYS))
    tenth = night(small, "A tenth of the history, cold")
    write_logs(large, "old", copies(records, "old", steps, _DAYS))
    cold = night(large, "The whole history, cold")
    print(f"  {cold.seconds / tenth.seconds:.1f} times the time of the tenth")
    print(f"  store: {(large / '.rl_reward' / 'store.db').stat().st_size / 1e6:,.0f} MB")
    print(f"  first page: {(large / 'reports' / 'index.html').stat().st_size / 1e6:.2f} MB")
    idle = night(large, "A night with nothing new")
    print(f"  {idle.seconds / cold.seconds:.1%} of the cold run")
    write_logs(large, "new", copies(records, "new", steps // 100, 1))
    grown = night(large, "A night with 1% new runs")
    print(f"  {grown.seconds / cold.seconds:.1%} of the cold run")
    run_id = next(copies(records, "old", 1, 1))["id"]
    costs = sorted((measure(large, "task", run_id)[0] for _ in range(5)), key=lambda c: c.seconds)
    print(f"rl-reward task, median of 5: {costs[2]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds intercode/")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    records = DATA_SETS["sql"](options.data).records
    with TemporaryDirectory() as scratch:
        benchmark(records, options.steps, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
