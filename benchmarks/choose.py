"""How often the attempt that `choose` picks had passed, in groups of five with mixed outcomes.

Each set is fitted on its own, and a task is judged by the model that was trained without its fold.
"""

import argparse
from pathlib import Path
from random import Random

from benchmarks.datasets import DATA_SETS, read_runs
from rl_reward_pipeline.core.trajectory import Task, group_tasks
from rl_reward_pipeline.evaluation.picks import picks
from rl_reward_pipeline.model.choice import Chooser
from rl_reward_pipeline.scorers.base import ScorerModel

GROUP_SIZE = 5
GROUPS = 800  # about as many are drawn from a set whose tasks have more attempts than that


def groups_of(tasks: list[Task]) -> list[Task]:
    random, draws = Random(0), max(1, GROUPS // len(tasks))
    return [
        tuple(random.sample(task, min(len(task), GROUP_SIZE)))
        for task in tasks
        for _ in range(draws if len(task) > GROUP_SIZE else 1)
    ]


def report(name: str, tasks: list[Task]) -> None:
    groups = groups_of(tasks)
    prior, fitted = picks(groups, ScorerModel()), picks(groups, Chooser().train(tasks, None))
    if prior and fitted:
        shares = (f"{one.value:.2f}" for one in (fitted.at_random, fitted.shortest, prior.chosen))
        print("", name, fitted.chosen.tasks, *shares, fitted.chosen, "", sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("logs", type=Path, nargs="*", help="further logs, each a set of its own")
    options = parser.parse_args()
    print("| Set | Tasks | At random | Shortest | `choose`, prior | `choose`, fitted |")
    print("|---" * 6 + "|")
    for path in options.logs:
        report(path.name.partition(".")[0], group_tasks(read_runs(path)))
    for name, load in DATA_SETS.items():
        report(name, load(options.data).tasks())


if __name__ == "__main__":
    main()
