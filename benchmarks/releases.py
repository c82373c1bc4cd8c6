"""Running the command of one release, and measuring all its processes together."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

CHECKOUT = Path(__file__).parents[1]
_PACKAGE = "rl_reward_pipeline"
_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Cost:
    started: float  # Unix time
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the resident sizes' sum, in which shared pages count twice
    printed: str


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", commit, _PACKAGE], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def precompile(code: Path) -> None:
    """As an install does, so that no timing includes it."""
    compileall.compile_dir(code / _PACKAGE, quiet=1)


def measure(code: Path, project: Path, *arguments: str) -> Cost:
    """`rl-reward` with these arguments, from the package under `code`."""
    command = [sys.executable, "-m", _PACKAGE, *arguments]
    environment = os.environ | {"PYTHONPATH": str(code)}
    with TemporaryFile("w+") as printed, TemporaryFile("w+") as said:
        started = time.time()
        with subprocess.Popen(
            command, cwd=project, env=environment, stdout=printed, stderr=said
        ) as process:
            tree = _Tree(process.pid)
            tree.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.time() - started
            tree.ended.set()
            tree.join()
        printed.seek(0)
        said.seek(0)
        if status:
            raise SystemExit(f"{said.read()}rl-reward {' '.join(arguments)} failed in {project}")
        # The system's own count is exact, but leaves out a process that nobody waited for.
        cpu = max(usage.ru_utime + usage.ru_stime, sum(tree.cpu_seconds.values()))
        return Cost(started, seconds, cpu, tree.peak_bytes / 1e6, printed.read())


class _Tree(threading.Thread):
    """Samples a process and its descendants."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._root = psutil.Process(pid)
        self.ended = threading.Event()
        self.peak_bytes = 0
        self.cpu_seconds: dict[int, float] = {}

    def run(self) -> None:
        while not self.ended.wait(_SAMPLE_SECONDS):
            resident = 0
            with suppress(psutil.NoSuchProcess):
                for process in (self._root, *self._root.children(recursive=True)):
                    resident += process.memory_info().rss
                    self.cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
            self.peak_bytes = max(self.peak_bytes, resident)


def stage_seconds(project: Path, cost: Cost) -> dict[str, float]:
    """By asset or check, from the times that Dagster noted of its steps; the longest first."""
    import dagster as dg

    spent = Counter[str]()
    with dg.DagsterInstance.from_config(str(project / ".rl_reward" / "dagster")) as instance:
        for record in instance.get_run_records():
            if cost.started <= (record.start_time or 0) <= cost.started + cost.seconds:
                for step in instance.get_run_step_stats(record.dagster_run.run_id):
                    milliseconds = 1000 * ((step.end_time or 0) - (step.start_time or 0))
                    spent[step.step_key.partition("[")[0]] += round(milliseconds)
    return {name: milliseconds / 1000 for name, milliseconds in spent.most_common()}


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
