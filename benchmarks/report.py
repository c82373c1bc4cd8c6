"""The viewer and the static report on a large store: the synthetic example, copied in SQL.

python -m benchmarks.report [STEPS] [--keep FOLDER]
"""

import argparse
import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from playwright.sync_api import sync_playwright

from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import keep_report_sums, update_report
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.packing import packed, unpacked
from rl_reward_pipeline.viewer.server import serving
from rl_reward_pipeline_tests.reports.browser import launch_chromium

_CONFIG = 'repositories = []\n[[sources]]\npath = "logs"\n'
_COPIED = ("trajectories", "trajectory_bodies", "tasks", "shaped_outcomes", "scored_runs")
_RUN = "007/region-units-c-3"
# What is timed, the page's view, what it then shows, and the request behind it.
_SCREENS = (
    ("the first screen", "overview", ".kind", ""),
    ("a filtered list", "runs?{}", ".runs td", "api/runs?agent=hasty&label=failure&sort=blame"),
    ("a run", "run?{}", ".diagnosis", f"api/run?id={_RUN}"),
    ("a search with none", "runs?{}", "#run-list .empty", 'api/runs?q="segmentation fault"'),
    ("a search with many hits", "runs?{}", ".hit", 'api/runs?q="no such table"'),
)


def _in_copy(column: str) -> str:
    """A column's value in the copy `n`: its ids begin with that number, and it is n days older."""
    return {
        **dict.fromkeys(("id", "trajectory_id", "task_id", "family_id"), f"name || {column}"),
        "body": "renamed(body, name)",
        "diagnosis": "renamed(diagnosis, name)",
        "day": "date(day, -(n % 300) || ' days')",
        "sequence": "sequence + 1000 * n",
    }.get(column, f'"{column}"')


def _renamed(stored: bytes | None, prefix: str) -> bytes | None:
    if stored is None:
        return None
    fields = json.loads(unpacked(stored))
    for name in fields.keys() & {"id", "trajectory_id", "task_id"}:
        fields[name] = prefix + fields[name]
    return packed(json.dumps(fields).encode())


def _fill(folder: Path, steps: int) -> None:
    write_example_history(folder)
    (folder / "rl_reward.toml").write_text(_CONFIG)
    with Project(load_config(folder / "rl_reward.toml")) as project:
        for stage in (ingest, shape_outcomes, train, score_stale):
            stage(project)
        with closing(sqlite3.connect(project.store.name)) as database, database:
            database.create_function("renamed", 2, _renamed)
            [(own,)] = database.execute("SELECT count(*) FROM step_rows")
            database.execute("CREATE TEMP TABLE copies (n, name)")
            numbers = ((n, f"{n:03}/") for n in range(1, steps // own + 1))
            database.executemany("INSERT INTO copies VALUES (?, ?)", numbers)
            for table in (*_COPIED, "step_rows"):
                columns = schema.metadata.tables[table].c.keys()
                database.execute(
                    f"INSERT INTO {table} ({', '.join(columns)}) "
                    f"SELECT {', '.join(map(_in_copy, columns))} FROM copies CROSS JOIN {table}"
                )
            database.execute("INSERT OR IGNORE INTO days SELECT DISTINCT day, 0 FROM trajectories")
        keep_report_sums(project)


@contextmanager
def _timed(name: str):
    start, cpu = time.perf_counter(), time.process_time()
    yield
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{name}: {seconds:.2f} s ({cpu:.2f} s of CPU)", flush=True)


def _time_the_server(url: str) -> None:
    with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
        with _timed("reading the sums, once at the start"):
            client.get("").raise_for_status()
        with _timed("reading the runs' headers, once after that"):
            client.get("api/runs").raise_for_status()
        for name, _, _, request in _SCREENS:
            with _timed(f"{name}, served"):
                answer = client.get(request).raise_for_status()
                while "runs?" in request and _is_searching(answer.json()):
                    answer = client.get(request)


def _is_searching(listing: dict) -> bool:
    return listing["searched"] < 1 and listing["found"] == len(listing["rows"])


def _time_the_browser(url: str) -> None:
    """Each filter is one that the server has not kept from the timing before."""
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.set_default_timeout(0)
        for name, view, shown, request in _SCREENS:
            with _timed(f"{name}, drawn in Chromium"):
                page.goto(f"{url}#{view.format(request.partition('?')[2] + '&again')}")
                page.locator(f".view:visible {shown}").first.wait_for()


def main(folder: Path, steps: int) -> None:
    if not (folder / ".rl_reward").exists():
        _fill(folder, steps)
    config = load_config(folder / "rl_reward.toml")
    with serving(config, 0) as url:
        _time_the_server(url)
        if shutil.which("chromium"):
            _time_the_browser(url)
    shutil.rmtree(config.reports_dir, ignore_errors=True)
    with Project(config) as project:
        for name in ("the static report", "the same with nothing new"):
            with _timed(name):
                written = update_report(project, config.reports_dir)
    tally, size = written.snapshot.tally, sum(written.sizes.values()) / 1e6
    print(f"{tally.steps:,} steps, {tally.runs:,} runs; {written.shown:,} in {size:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a new folder for the store, to be used again")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(given.keep or Path(scratch), given.steps)
