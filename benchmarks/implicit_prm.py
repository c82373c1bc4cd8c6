"""Scoring with `implicit_prm` against the plain recipe, on the same runs, windows and weights.

    python -m benchmarks.implicit_prm DATA_DIR

The plain recipe holds two fp32 models, computes every logit and reads one run at a time. Each side
has a process of its own, so that its memory is its own. Loading the model is not timed.
"""

import argparse
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

from scipy.stats import spearmanr

from benchmarks.datasets import DATA_SETS
from rl_reward_pipeline.core.hashing import digest, fold_of
from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline.scorers.implicit_prm.windows import WindowedRun

_FOLD = 0
_TRAINING_RUNS = 8
_TRAINING_CHARACTERS = 120


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    step_rewards: list[float]
    peak_gb: float


def _timed(score: Callable[[], list[float]]) -> Timing:
    start, cpu_start = time.perf_counter(), time.process_time()
    rewards = score()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return Timing(seconds, cpu_seconds, rewards, peak_gb)


def _ours(
    settings: ImplicitPrmSettings, history: list[Trajectory], runs: list[Trajectory]
) -> tuple[Timing, Timing, bytes, list[WindowedRun]]:
    from rl_reward_pipeline.scorers.implicit_prm.prm import ImplicitPrm

    prm = ImplicitPrm(settings, ScorerServices())
    adapters = prm.train([history], [_FOLD])

    def score() -> list[float]:
        ratios = prm.step_ratios(runs)
        return [step.total for run in runs for step in ratios[run.id]]

    return _timed(score), _timed(score), adapters, [prm.windowed(run) for run in runs]


def _plain(source: str, adapters: bytes, runs: list[WindowedRun]) -> Timing:
    from rl_reward_pipeline.llm.local.loading import load
    from rl_reward_pipeline_tests.scorers.implicit_prm import plain_recipe

    reference = load(source, allow_bf16=False)[0]
    policy = plain_recipe.merged_model(reference, adapters, _FOLD)
    return _timed(
        lambda: [
            step for run in runs for step in plain_recipe.step_log_ratios(policy, reference, run)
        ]
    )


def _brief_history(runs: Sequence[Trajectory]) -> list[Trajectory]:
    """One action each of a few other runs: enough to move the adapter away from zero."""
    successes, failures = ([run for run in runs if run.succeeded is won] for won in (True, False))
    alternating = [run for pair in zip(successes, failures, strict=False) for run in pair]
    return [
        replace(run, context=(), steps=(Step(run.steps[-1].action[:_TRAINING_CHARACTERS]),))
        for run in alternating[:_TRAINING_RUNS]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("--set", choices=DATA_SETS, default="retail")
    parser.add_argument("--runs", type=int, default=6, help="how many runs of one fold to score")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--bf16", action="store_true", help="where the hardware has it")
    options = parser.parse_args()
    settings = ImplicitPrmSettings(model=options.model, runs_per_update=2, allow_bf16=options.bf16)
    tasks = sorted(DATA_SETS[options.set](options.data).tasks(), key=lambda t: digest(t[0].task_id))
    everything = [run for task in tasks for run in task if run.steps]
    runs = [run for run in everything if fold_of(run.family_id) == _FOLD][: options.runs]
    history = _brief_history([run for run in everything if fold_of(run.family_id) != _FOLD])

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        cold, cached, adapters, windowed = pool.submit(_ours, settings, history, runs).result()
        plain = pool.submit(_plain, settings.model, adapters, windowed).result()

    tokens = sum(len(window.tokens) for run in windowed for window in run.windows)
    written = sum(sum(run.written) for run in windowed)
    print(f"{options.set}: {len(runs)} runs, {len(plain.step_rewards)} steps, ", end="")
    print(f"{tokens:,} tokens, {written:,} of them the agent's\n")
    print("| | Seconds | Speed | CPU seconds | Spearman | Peak GB |\n|---|---|---|---|---|---|")
    for name, timing in (("plain recipe", plain), ("cold", cold), ("reference cached", cached)):
        agreement = spearmanr(plain.step_rewards, timing.step_rewards).statistic
        print(
            f"| {name} | {timing.seconds:.1f} | {plain.seconds / timing.seconds:.1f}x "
            f"| {timing.cpu_seconds:.1f} | {agreement:.4f} | {timing.peak_gb:.2f} |"
        )


if __name__ == "__main__":
    main()
