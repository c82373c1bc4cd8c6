"""How well each scorer's step rewards agree with labels that it never sees.

python -m benchmarks.quality DATA_DIR
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.datasets import DATA_SETS, DataSet
from benchmarks.quality_measures import (
    Figures,
    Rater,
    baseline_rater,
    measure,
    scorer_rater,
    step_mdp_rater,
)
from benchmarks.quality_reference import FILE_NAME, reference_beside, reference_rater
from benchmarks.quality_synthetic import SYNTHETIC_SETS
from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.facts.steps import remembering_facts
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.metrics import Estimate
from rl_reward_pipeline.core.sampling import TaskHeader, batches
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.blame import blame_task
from rl_reward_pipeline.evaluation.baselines import BASELINES
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.config import Config, load_config
from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings
from rl_reward_pipeline.scorers.hindsight.signals import SIGNAL_GROUPS
from rl_reward_pipeline.scorers.registry import SCORER_NAMES

_SETS = DATA_SETS | SYNTHETIC_SETS


def _share(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.2f} to {estimate.high:.2f})"


_TABLES: dict[str, tuple[str, Callable[[Estimate], str]]] = {
    "auroc": ("Matched AUROC", _share),
    "alone": ("Matched AUROC, each run alone", _share),
    "best_of_n": ("Best-of-n, the task's outcomes hidden", str),
}


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _tables(results: dict[str, dict[str, Figures]]) -> Iterator[str]:
    """`results` is by data set, then by scorer."""
    for key, (title, show) in _TABLES.items():
        sets = [name for name, rows in results.items() if any(key in row for row in rows.values())]
        if sets:
            rows = [
                [scorer, *(show(e) if (e := results[s][scorer].get(key)) else "" for s in sets)]
                for scorer in results[sets[0]]
            ]
            yield markdown_table([title, *sets], rows)


def _speed(engine: RewardEngine, tasks: Sequence[Task]) -> Iterator[str]:
    """In batches, as the product scores them."""
    name, by_id = engine.active.reward, {task[0].task_id: task for task in tasks}
    lots = [[by_id[key] for key in keys] for keys in batches(map(TaskHeader.of, tasks))]
    steps = sum(len(run.steps) for task in tasks for run in task)
    scorer, start = engine.scorer(name), time.process_time()
    model = scorer.train(tasks)
    for lot in lots:
        with remembering_facts():
            scores = scorer.score(lot, model)
            for task in lot:
                blame_task(task, engine.blame_weights, name, scores)
    rate = steps / (time.process_time() - start)
    yield f"{name}: {rate:,.0f} steps a second (features, training, scoring and blame)"
    trained, start = engine.with_models({name: model}), time.process_time()
    for lot in lots:
        trained.score_tasks(lot)
    rate = steps / (time.process_time() - start)
    yield f"{name}: {rate:,.0f} steps a second from runs to whole step rows, once trained"


def _ablations(settings: HindsightSettings, services: ScorerServices) -> dict[str, Rater]:
    changes: dict[str, dict[str, object]] = {name: {"ignore": (name,)} for name in SIGNAL_GROUPS}
    changes["the fit"] = {"prior_strength": 1e9}
    return {
        f"without {name}": scorer_rater(
            HindsightScorer(settings.model_copy(update=change), services)
        )
        for name, change in changes.items()
    }


def _tasks(data: DataSet, most: int | None) -> list[Task]:
    tasks = sorted(data.tasks(), key=lambda task: digest(task[0].task_id))[:most]
    runs = [run for task in tasks for run in task]
    steps = sum(len(run.steps) for run in runs)
    print(f"{data.name}: {len(tasks):,} tasks, {len(runs):,} runs, {steps:,} steps", flush=True)
    return tasks


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds intercode, tau-bench and agentrx")
    add("--scorers", nargs="+", choices=SCORER_NAMES, default=["process", "hindsight"])
    add("--sets", nargs="+", choices=_SETS, default=list(DATA_SETS))
    add("--measures", nargs="+", choices=_TABLES, default=list(_TABLES))
    add("--config", type=Path, help="an rl_reward.toml with the scorers' settings")
    add("--tasks", type=int, metavar="N", help="only N tasks of each set, chosen by hash")
    add("--reference", type=Path, help=f"a rival; by default {FILE_NAME} in or beside the folder")
    add("--gae", action="store_true", help="add step-level GAE on hindsight's rewards")
    add("--ablate", action="store_true", help="add hindsight without each family of signals")
    add("--speed", action="store_true", help="time each scorer instead")
    add("--write", type=Path, metavar="DIR", help="also write each set there as native records")
    return parser.parse_args()


def main() -> None:
    options = _arguments()
    config = load_config(options.config) if options.config else Config()
    engine, reference = RewardEngine(config), options.reference or reference_beside(options.data)
    services = ScorerServices(notify=lambda message: print(message, file=sys.stderr))
    scorers = [engine.scorer(name) for name in options.scorers]
    raters: dict[str, Rater] = {name: baseline_rater(name) for name in BASELINES}
    raters |= {scorer.name: scorer_rater(scorer) for scorer in scorers}
    if options.gae:
        raters["gae"] = step_mdp_rater(scorer_rater(engine.scorer("hindsight")))
    if options.ablate:
        raters |= _ablations(engine.settings_of("hindsight"), services)
    results = {}
    for name in options.sets:
        data = _SETS[name](options.data)
        if options.write:
            options.write.mkdir(parents=True, exist_ok=True)
            data.write(options.write / f"{name}.jsonl")
        tasks = _tasks(data, options.tasks)
        if options.speed:
            for scorer in scorers:
                print(*_speed(RewardEngine(config, scorer.name), tasks), sep="\n")
        else:
            if reference:
                raters["reference"] = reference_rater(reference, data)
            results[name] = {
                key: measure(rater, data, tasks, options.measures) for key, rater in raters.items()
            }
    if results:
        tables = list(_tables(results)) or ["No two labelled steps match. Take more tasks."]
        print("", *tables, sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except RewardPipelineError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
