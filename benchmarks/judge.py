"""The judge against a test server that takes 200 ms a reply: one call at a time, then 16.

python -m benchmarks.judge
"""

import time

from rl_reward_pipeline.core.trajectory import Task, group_tasks
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.judge.scorer import JudgeScorer
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.fake_server import fake_server, graded

_REPLY_SECONDS = 0.2
_RUNS = 160


def _synthetic_tasks() -> list[Task]:
    return group_tasks(
        make_run(
            f"run-{n}", [shell_step(f"cat {n}-{i}", "line\n" * 40) for i in range(8)], outcome=1
        )
        for n in range(_RUNS)
    )


def _seconds(tasks: list[Task], url: str, concurrency: int, services: ScorerServices) -> float:
    settings = JudgeSettings(base_url=url, model="test", concurrency=concurrency)
    start = time.perf_counter()
    scores = JudgeScorer(settings, services).score(tasks, ScorerModel())
    seconds = time.perf_counter() - start
    if failed := [score for own in scores.values() for score in own if score.value is None]:
        raise SystemExit(f"{len(failed)} steps have no score: {failed[0].reason}")
    return seconds


def main() -> None:
    tasks, kept = _synthetic_tasks(), ScorerServices()
    with fake_server(lambda request: (time.sleep(_REPLY_SECONDS), graded(request))[1]) as server:
        _seconds(
            tasks[:1], server.url, 1, ScorerServices()
        )  # imports the client, outside the timing
        print(f"| {_RUNS} synthetic runs | Calls | Seconds | Against serial |\n|---|---|---|---|")
        times = []
        for name, concurrency, services in (
            ("serial", 1, ScorerServices()),
            ("16 at a time", 16, kept),
            ("a second run", 16, kept),
        ):
            server.requests.clear()
            times.append(_seconds(tasks, server.url, concurrency, services))
            speed = times[0] / times[-1]
            print(f"| {name} | {len(server.requests)} | {times[-1]:.2f} | {speed:.1f}x |")


if __name__ == "__main__":
    main()
