"""What labels from a set's own tasks add on its other tasks.

python -m benchmarks.labels DATA_DIR [--draws N] [--only blame|reward]
"""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.blame import MEASURED, SAME_TASKS, fitted, read_set
from benchmarks.datasets import CAUSE_SETS, DATA_SETS
from benchmarks.quality import markdown_table
from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.metrics import CauseFigures, cause_figures, matched_auroc
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.weights import BlameWeights, shipped_weights
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.fitting import Choice
from rl_reward_pipeline.model.lessons.lesson import revised_chances
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.model.lessons.teaching import blame_lessons, cause_choices
from rl_reward_pipeline.model.lessons.traits import group_of
from rl_reward_pipeline.pipeline.config import Config

RUNS = (0, 5, 20, 50)
STEPS = (0, 20, 100, 400)
_PARTS = 8  # each is measured in turn, with labels from the others
_MEASURED_TASKS = 150


@dataclass(frozen=True)
class Curve:
    runs: int
    points: list[CauseFigures]  # for each of RUNS


def _splits(choices: Sequence[Choice], draws: int) -> Iterator[tuple[list[Choice], list[Choice]]]:
    """Runs to learn from, in a random order, and the runs of other tasks."""
    for draw in range(draws):
        chance, families = random.Random(draw), sorted({one.family_id for one in choices})
        chance.shuffle(families)
        for part in range(min(_PARTS, len(families))):
            held_out = set(families[part::_PARTS])
            pool = [one for one in choices if one.family_id not in held_out]
            chance.shuffle(pool)
            yield pool, [one for one in choices if one.family_id in held_out]


def blame_curve(choices: Sequence[Choice], draws: int) -> Curve:
    measured: list[list[tuple[list[float], Sequence[bool]]]] = [[] for _ in RUNS]
    for pool, held_out in _splits(choices, draws):
        lessons = {n: blame_lessons(pool[:n], [None])[0] for n in {min(n, len(pool)) for n in RUNS}}
        for count, own in zip(RUNS, measured, strict=True):
            lesson = lessons[min(count, len(pool))]
            own += [(revised_chances(lesson, one.options), one.right) for one in held_out]
    return Curve(len(choices), [cause_figures(own) for own in measured])


def _without_clues(choice: Choice) -> Choice:
    options = [
        {name: value for name, value in option.items() if group_of(name) != "clue"}
        for option in choice.options
    ]
    return Choice(choice.family_id, options, choice.right)


def _blame_tables(data: Path, draws: int) -> list[str]:
    sets = {name: read_set(name, data) for name in CAUSE_SETS}
    even = BlameWeights({kind: {} for kind in shipped_weights().kinds})
    curves, blind = {}, {}
    for name in MEASURED:
        hidden = SAME_TASKS if name in SAME_TASKS else (name,)
        weights = fitted({key: own for key, own in sets.items() if key not in hidden})
        tasks, causes = CAUSE_SETS[name](data)
        labels = Labels({}, 0, [], [], {key: frozenset(own) for key, own in causes.items()})
        curves[name] = blame_curve(list(cause_choices(tasks, labels, weights)), draws)
        bare = [_without_clues(one) for one in cause_choices(tasks, labels, even)]
        blind[name] = blame_curve(bare, draws)
    return [
        _curve_table("Top step is a cause", curves, "top_step", ".0%"),
        _curve_table("Stated chance", curves, "stated", ".0%"),
        _curve_table("Log loss saved", curves, "log_loss_saved", "+.2f"),
        _curve_table("Top step, with every clue hidden", blind, "top_step", ".0%"),
    ]


def _curve_table(title: str, curves: dict[str, Curve], figure: str, form: str) -> str:
    rows = {
        f"{name} ({curve.runs})": [getattr(point, figure) for point in curve.points]
        for name, curve in curves.items()
    }
    lines = [[name, *(format(value, form) for value in own)] for name, own in rows.items()]
    means = (fmean(column) for column in zip(*rows.values(), strict=True))
    lines.append(["Mean", *(format(mean, form.replace(".0", ".1")) for mean in means)])
    return markdown_table([title, *(f"{count} labels" for count in RUNS)], lines)


def _reward_row(name: str, data: Path, draws: int) -> list[str]:
    """Labels are drawn from half of the tasks, and the figure is of the other half."""
    found = DATA_SETS[name](data)
    tasks, figures = found.tasks(), [list[float]() for _ in STEPS]
    for draw in range(draws):
        chance = random.Random(draw)
        chance.shuffle(tasks)
        taught, measured = tasks[::2], tasks[1::2][:_MEASURED_TASKS]
        runs = [run for task in taught for run in task]
        ids = {run.id for run in runs}
        pool = [pair for pair in found.labels.items() if pair[0][0] in ids]
        chance.shuffle(pool)
        for count, own in zip(STEPS, figures, strict=True):
            labels = Labels(dict(pool[:count]), 0, [], [])
            engine = RewardEngine(Config()).fit(runs, labels, [LabelLearner.name])
            auroc = matched_auroc(
                measured, _rewards(engine, measured), found.labels, found.matching
            )
            own += [auroc.value] if auroc else []
    return [name, *(f"{fmean(own):.2f}" for own in figures)]


def _rewards(engine: RewardEngine, tasks: Sequence[Task]) -> dict[str, list[float | None]]:
    scored = (run for task in engine.score_tasks(tasks) for run in task.runs)
    return {run.trajectory.id: [row.reward for row in run.rows] for run in scored}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public data sets")
    parser.add_argument("--draws", type=int, default=2, help="how often labels are drawn anew")
    parser.add_argument("--only", choices=("blame", "reward"))
    options = parser.parse_args()
    if options.only != "reward":
        print(*_blame_tables(options.data, options.draws), sep="\n\n", end="\n\n")
    if options.only != "blame":
        rows = [_reward_row(n, options.data, options.draws) for n in ("bash", "sql", "airline")]
        print(markdown_table(["Matched AUROC", *(f"{count} labels" for count in STEPS)], rows))


if __name__ == "__main__":
    try:
        main()
    except RewardPipelineError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
