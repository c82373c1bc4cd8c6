"""Trains a small policy with each estimator, prints the table and draws the learning curves.

It needs the `benchmarks` extra. Each estimator gets its own best learning rate on each task.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import geometric_mean, median

from benchmarks.training.curves import draw
from benchmarks.training.environments import Environment
from benchmarks.training.estimators import ESTIMATORS
from benchmarks.training.learner import GROUP_SIZE, Estimator, Policy, as_record, train
from benchmarks.training.tasks import HELD_OUT, TUNED
from rl_reward_pipeline.api import RewardModel

RATES = (10.0, 3.0, 1.0)  # at the highest, nearly every update is capped
MAX_EPISODES = 4000
TUNED_GAMES, HELD_OUT_GAMES = (1, 2, 3), (4, 5)  # TextWorld's seeds


@dataclass(frozen=True)
class Result:
    rate: float
    curves: list[list[float]]  # for each seed

    @property
    def episodes(self) -> float:
        return GROUP_SIZE * median(map(len, self.curves))

    def __str__(self) -> str:
        stuck = sum(len(curve) * GROUP_SIZE >= MAX_EPISODES for curve in self.curves)
        return f"{self.episodes:,.0f} (rate {self.rate:g}{f'; {stuck} never' if stuck else ''})"


def at_best_rate(world: Environment, estimator: Estimator, seeds: int) -> Result:
    """The rate is chosen on other seeds than those that are reported."""

    def trial(rate: float, own: range, limit: float) -> Result:
        return Result(rate, [train(world, estimator, rate, seed, limit) for seed in own])

    best, limit = RATES[0], float(MAX_EPISODES)
    for rate in RATES:
        if (episodes := trial(rate, range(3), limit).episodes) < limit:
            best, limit = rate, episodes
    return trial(best, range(10, 10 + seeds), MAX_EPISODES)


def worlds(folder: Path, text_world: bool) -> dict[str, dict[str, Environment]]:
    sets = {"tuned on": dict(TUNED), "held out": dict(HELD_OUT)}
    if text_world:
        from benchmarks.training.text_world import TextWorldGame

        for own, seeds in zip(sets.values(), (TUNED_GAMES, HELD_OUT_GAMES), strict=True):
            own |= {f"TextWorld {seed}": TextWorldGame(seed, folder) for seed in seeds}
    return sets


def milliseconds() -> float:
    """The median CPU time of one call on 8 native records of 20 steps."""
    world, random, model, times = TUNED["release"], Random(0), RewardModel(), []
    while len(times) < 50:
        played = (Policy().play(world, random) for _ in range(200))
        full = [episode for episode in played if len(episode.turns) == 20][:GROUP_SIZE]
        records = [as_record(world, replace(one, outcome=n % 2)) for n, one in enumerate(full)]
        started = time.process_time()
        model.advantages(records)
        times.append(1000 * (time.process_time() - started))
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--curves", type=Path, default=Path("training.png"))
    parser.add_argument("--no-textworld", action="store_true")
    options = parser.parse_args()
    print("| Task | |", " | ".join(ESTIMATORS), "| Against GRPO | Against GiGPO |")
    print("|---" * (len(ESTIMATORS) + 4) + "|")
    curves = {}
    with tempfile.TemporaryDirectory() as folder:
        for use, tasks in worlds(Path(folder), not options.no_textworld).items():
            speeds = []
            for task, world in tasks.items():
                found = {n: at_best_rate(world, e, options.seeds) for n, e in ESTIMATORS.items()}
                *baselines, ours = found.values()
                speeds.append([one.episodes / ours.episodes for one in baselines])
                print(_row(task, use, *found.values(), *speeds[-1]), flush=True)
                curves[f"{task} ({use})"] = {name: one.curves for name, one in found.items()}
            means = map(geometric_mean, zip(*speeds, strict=True))
            print(_row("Geometric mean", use, *[""] * len(ESTIMATORS), *means))
    draw(curves, options.curves)
    print(f"\n`advantages` takes {milliseconds():.1f} ms on 8 runs of 20 steps.")
    print(f"The curves are in {options.curves}.")


def _row(*cells: object) -> str:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"


if __name__ == "__main__":
    main()
