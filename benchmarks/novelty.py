"""How well each novelty scorer picks out a kind of task that was withheld from its history.

Each public set in turn is the new kind and the other three are the history. `--fine` also
withholds each of InterCode Bash's file systems from the rest of that set, which is much harder.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.datasets import DATA_SETS
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.samples import thinned
from rl_reward_pipeline.evaluation.withheld import withheld_auroc
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.settings import ModelSettings

TARGET = 0.95


def trials(sets: dict[str, list[Task]], fine: bool) -> Iterator[tuple[str, list[Task], set[str]]]:
    """A kind's name, all the tasks, and the ids of that kind's."""
    everything = [task for tasks in sets.values() for task in tasks]
    for name, tasks in sets.items():
        yield name, everything, {task[0].task_id for task in tasks}
    if fine:
        ids = [task[0].task_id for task in sets["bash"]]
        for origin in sorted({key.split(":")[0] for key in ids}):
            yield origin, sets["bash"], {key for key in ids if key.startswith(f"{origin}:")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("--scorers", nargs="+", default=["counts", "rnd"])
    parser.add_argument("--features", choices=["hashed", "embeddings"], default="hashed")
    parser.add_argument("--tasks", type=int, default=150, help="of each set, one attempt of each")
    parser.add_argument("--fine", action="store_true")
    options = parser.parse_args()
    sets = {}
    for name, load in DATA_SETS.items():
        drawn = sorted(load(options.data).tasks(), key=lambda task: digest(task[0].task_id))
        sets[name] = [thinned(task, 1) for task in drawn[: options.tasks]]
    features = {"features": options.features}
    settings = ModelSettings.model_validate({"scorers": {"rnd": features, "icm": features}})
    engine = RewardEngine(settings)
    print("Tasks:", ", ".join(f"{name} {len(tasks)}" for name, tasks in sets.items()))
    print(f"AUROC by run, with its 95% interval. The target for rnd is {TARGET} on each set.\n")
    kinds = list(trials(sets, options.fine))
    print("| Withheld |", " | ".join(name for name, _, _ in kinds), "| CPU seconds |")
    print("|---" * (len(kinds) + 2) + "|")
    for name in options.scorers:
        scorer, started = engine.scorer(name), time.process_time()
        found = (withheld_auroc(scorer, tasks, withheld) for _, tasks, withheld in kinds)
        cells = [f"{one.value:.3f} ({one.low:.2f} to {one.high:.2f})" for one in found]
        seconds = time.process_time() - started
        print(f"| {name} |", " | ".join(cells), f"| {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
