"""How long the report takes to build and to open, on a store of copies of the synthetic example.

python -m benchmarks.report [STEPS]
"""

import shutil
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from rl_reward_pipeline.core.trajectory import ScoredRun, ScoredTask
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.pipeline.agent_credit import credit_agents
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.store.scored_runs import iter_scored_tasks
from rl_reward_pipeline.store.scores import inputs_keys, save_scores
from rl_reward_pipeline.store.trajectories import EncodedRun, save_runs
from rl_reward_pipeline_tests.reports.browser import launch_chromium

_CONFIG = 'repositories = []\n[[sources]]\npath = "logs"\n'


def _copy(scored: ScoredRun, number: int) -> ScoredRun:
    run = scored.trajectory
    ids = {"id": f"{run.id}/{number}", "task_id": f"{run.task_id}/{number}"}
    finished_at = run.finished_at and run.finished_at - timedelta(number % 300)
    rows = tuple(replace(row, trajectory_id=ids["id"]) for row in scored.rows)
    return replace(scored, trajectory=replace(run, **ids, finished_at=finished_at), rows=rows)


def _fill(project: Project, steps: int) -> None:
    """Scores are copied too, since only the report is timed."""
    for stage in (ingest, train, score_stale):
        stage(project)
    store, lineage = project.store, project.lineage()
    example = list(iter_scored_tasks(store))
    for number in range(steps // sum(len(run.rows) for task in example for run in task)):
        copies = [[_copy(run, number) for run in task] for task in example]
        tasks = [ScoredTask(runs[0].trajectory.task_id, runs, {}) for runs in copies]
        encoded = [EncodedRun.of(run.trajectory, "copies") for runs in copies for run in runs]
        with store.write() as connection:
            save_runs(store, connection, encoded, datetime.now(UTC))
            inputs = inputs_keys(connection, [task.task_id for task in tasks])
        save_scores(store, tasks, inputs, lineage, lineage.key)
    shape_outcomes(project)
    credit_agents(project)


def _open(page_file: Path) -> None:
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        loaded = []
        page.on("request", lambda request: loaded.append(request.url.removeprefix("file://")))
        for view, ready in (("overview", "canvas[width]"), ("runs", ".runs td")):
            start = time.perf_counter()
            page.goto(f"{page_file.as_uri()}#{view}")
            page.locator(ready).first.wait_for()
            seconds, size = time.perf_counter() - start, sum(Path(f).stat().st_size for f in loaded)
            print(f"{view}: drawn in {seconds:.2f} s, {size / 1e6:.2f} MB loaded so far")


def main(steps: int) -> None:
    with TemporaryDirectory() as scratch:
        write_example_history(Path(scratch))
        (Path(scratch) / "rl_reward.toml").write_text(_CONFIG)
        with Project(load_config(Path(scratch) / "rl_reward.toml")) as project:
            _fill(project, steps)
            for name in ("build", "with nothing new"):
                start, cpu = time.perf_counter(), time.process_time()
                written = update_report(project, project.config.reports_dir)
                seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
                print(f"{name}: {seconds:.2f} s ({cpu:.2f} s of CPU)")
        tally, size = written.snapshot.tally, sum(written.sizes.values()) / 1e6
        print(f"{tally.steps:,} steps, {tally.runs:,} runs, {written.shown:,} shown, {size:.1f} MB")
        if shutil.which("chromium"):
            _open(project.config.reports_dir / "index.html")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
