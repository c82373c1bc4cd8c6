"""How often the blame names the step that caused a failure, on runs that it was not fitted to.

python -m benchmarks.blame DATA_DIR [--ablate] [--write]
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import CAUSE_SETS
from benchmarks.quality import markdown_table
from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.hashing import FOLDS, fold_of
from rl_reward_pipeline.core.metrics import CauseFigures, cause_figures
from rl_reward_pipeline.diagnosis.clue import CLUES
from rl_reward_pipeline.diagnosis.fit import Example, calibrated, examples_of, fit_weights
from rl_reward_pipeline.diagnosis.weights import SHIPPED, BlameWeights
from rl_reward_pipeline.evaluation.causes import RULES, rule_hits

MEASURED = ("who_and_when", "magentic", "terminal", "tau2_airline", "retail")
SAME_TASKS = ("tau2_airline", "airline")  # so they are left out together, and count as one set
_UNMEASURED = 0.8
_SET_WEIGHT = 60  # each set counts as this many runs, and no run as more than two

# Of commit 0084b04, by the same measures. It was tuned on `retail` and `airline`.
_FORMAT_1 = {
    "who_and_when": CauseFigures(69, 0.239, 0.433, -0.124),
    "magentic": CauseFigures(57, 0.325, 0.316, 0.703),
    "terminal": CauseFigures(19, 0.053, 0.205, 0.421),
    "tau2_airline": CauseFigures(124, 0.895, 0.678, 1.773),
    "retail": CauseFigures(29, 0.345, 0.307, 0.443),
}


@dataclass(frozen=True)
class LabelledSet:
    rules: dict[str, float]  # how often each trivial rule is right
    examples: list[Example]
    alone: list[Example]  # the same runs, with their tasks' other attempts hidden


Sets = dict[str, LabelledSet]
Row = dict[str, CauseFigures]


def read_set(name: str, data: Path) -> LabelledSet:
    tasks, causes = CAUSE_SETS[name](data)
    runs = {run.id: run for task in tasks for run in task}
    examples = list(examples_of(tasks, causes))
    alone = list(examples_of([(run,) for run in runs.values()], causes))
    # Most users' runs have no sibling, so each run is fitted once with them and once without.
    weight = min(2, _SET_WEIGHT / len(examples)) / (4 if name in SAME_TASKS else 2)
    examples, alone = ([replace(one, weight=weight) for one in own] for own in (examples, alone))
    return LabelledSet(rule_hits([runs[one.run_id] for one in examples], causes), examples, alone)


def fitted(sets: Sets, keep: Callable[[str, Example], bool] = lambda *_: True) -> BlameWeights:
    examples = [
        one for name, own in sets.items() for one in (*own.examples, *own.alone) if keep(name, one)
    ]
    # No set has one agent that answers a question, so that kind borrows, and claims less.
    examples = [replace(one, kind="team") if one.kind == "answer" else one for one in examples]
    return calibrated(fit_weights(examples), examples).scaled("answer", _UNMEASURED, "team")


def _figures(
    examples: Iterable[Example], weights: Callable[[Example], BlameWeights]
) -> CauseFigures:
    return cause_figures([(one.chances(weights(one)), one.is_cause) for one in examples])


def set_left_out(sets: Sets) -> Row:
    def measured(name: str) -> CauseFigures:
        hidden = SAME_TASKS if name in SAME_TASKS else (name,)
        weights = fitted(sets, lambda own, _: own not in hidden)
        return _figures(sets[name].examples, lambda _: weights)

    return {name: measured(name) for name in MEASURED}


def tasks_left_out(sets: Sets) -> tuple[Row, Row]:
    """Cross-validated by task: with each run's siblings, and without."""

    def fold(one: Example) -> int:
        return fold_of(one.family_id.rpartition(":")[2])  # the airline sets number tasks alike

    def without(held_out: int) -> BlameWeights:
        return fitted(sets, lambda _, one: fold(one) != held_out)

    folds = [without(held_out) for held_out in range(FOLDS)]
    return (
        {name: _figures(sets[name].examples, lambda one: folds[fold(one)]) for name in MEASURED},
        {name: _figures(sets[name].alone, lambda one: folds[fold(one)]) for name in MEASURED},
    )


def _row(title: str, values: Sequence[float], form: str, mean: str) -> list[str]:
    return [title, *(format(value, form) for value in values), mean]


def _tables(rows: dict[str, Row], sets: Sets) -> list[str]:
    hits = {title: [row[name].top_step for name in MEASURED] for title, row in rows.items()}
    hits |= {rule.capitalize(): [sets[name].rules[rule] for name in MEASURED] for rule in RULES}
    top = [_row(title, own, ".0%", f"{fmean(own):.1%}") for title, own in hits.items()]
    stated, saved = [], []
    for title, row in rows.items():
        gaps = [100 * (row[name].stated - row[name].top_step) for name in MEASURED]
        stated.append(_row(title, gaps, "+.0f", f"{fmean(map(abs, gaps)):.1f}"))
        gains = [row[name].log_loss_saved for name in MEASURED]
        saved.append(_row(title, gains, "+.2f", f"{fmean(gains):+.2f}"))
    names = [f"{name} ({len(sets[name].examples)})" for name in MEASURED]
    return [
        markdown_table(["Top step is a cause", *names, "Mean"], top),
        markdown_table(["Stated less real, in points", *MEASURED, "Mean size"], stated),
        markdown_table(["Log loss saved", *MEASURED, "Mean"], saved),
    ]


def without_clue(sets: Sets, name: str) -> Sets:
    def stripped(examples: Sequence[Example]) -> list[Example]:
        return [replace(e, clues=[c for c in e.clues if c.name != name]) for e in examples]

    return {
        key: LabelledSet(own.rules, stripped(own.examples), stripped(own.alone))
        for key, own in sets.items()
    }


def _ablation(sets: Sets) -> str:
    def means(sets: Sets) -> list[float]:
        rows = set_left_out(sets).values(), tasks_left_out(sets)[0].values()
        pairs = ((fmean(f.top_step for f in r), fmean(f.log_loss_saved for f in r)) for r in rows)
        return [value for pair in pairs for value in pair]

    whole, rows = means(sets), []
    for name in CLUES:
        gains = [a - b for a, b in zip(whole, means(without_clue(sets, name)), strict=True)]
        rows.append(
            [name, *(f"{g:+.3f}" if i % 2 else f"{100 * g:+.1f}" for i, g in enumerate(gains))]
        )
    header = ["What a clue adds", "Set left out: top step", "Log loss saved"]
    return markdown_table([*header, "Tasks left out: top step", "Log loss saved"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with labelled, tau-bench and agentrx")
    parser.add_argument("--ablate", action="store_true", help="also leave out each clue in turn")
    parser.add_argument("--write", action="store_true", help="refit the shipped weights")
    options = parser.parse_args()
    sets = {name: read_set(name, options.data) for name in CAUSE_SETS}
    with_siblings, alone = tasks_left_out(sets)
    rows = {
        "Fitted with the set left out": set_left_out(sets),
        "Fitted with the run's task left out": with_siblings,
        "The same, each run alone": alone,
        "Format 1": _FORMAT_1,
    }
    print(*_tables(rows, sets), *([_ablation(sets)] if options.ablate else []), sep="\n\n")
    if options.write:
        SHIPPED.write_bytes(fitted(sets).to_json())
        print(f"\nWrote {SHIPPED}")


if __name__ == "__main__":
    try:
        main()
    except RewardPipelineError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
