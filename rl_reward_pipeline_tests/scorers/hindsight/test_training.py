import csv
import json
from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest

from benchmarks.datasets import read_runs
from rl_reward_pipeline.core.hashing import FOLDS, fold_of
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.scorers.hindsight.scorer import fold_weights
from rl_reward_pipeline.scorers.hindsight.signals import PRIOR
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.scorers.hindsight.runs import hindsight, tool


def history(tasks=40, **fields):
    """Here errors go with success, against the prior."""
    winning = [shell_step("probe", "no", failed=True), tool("add_row", "added", row=1)]
    losing = [shell_step("probe", "a long and useful listing"), tool("drop_table", "gone", n=1)]
    return [
        make_run(f"{task}-{outcome}", steps, task_id=str(task), outcome=outcome, **fields)
        for task in range(tasks)
        for outcome, steps in enumerate([losing, winning])
    ]


def train(runs):
    return hindsight().train(group_tasks(runs))


def test_the_fit_moves_weights_towards_the_outcomes_but_holds_every_sign():
    folds = fold_weights(train(history()))
    assert len(folds) == FOLDS
    for weights in folds:
        assert PRIOR["error"] < weights["error"] < 0
        for name, prior in PRIOR.items():
            assert weights[name] == prior or 2 / 3 <= weights[name] / prior <= 1.5


def test_training_lowers_the_held_out_loss():
    scorer, tasks = hindsight(), group_tasks(history())
    trained, prior = (
        scorer.held_out_losses(tasks, m) for m in (scorer.train(tasks), ScorerModel())
    )
    assert len(trained) == len(prior) == len(tasks)
    assert fmean(trained) < fmean(prior)


@pytest.mark.parametrize("fold", range(FOLDS))
def test_no_folds_model_was_trained_on_a_task_that_it_scores(fold):
    runs = [replace(run, parent_family=f"family {int(run.task_id) // 2}") for run in history(60)]
    flipped = [
        replace(run, outcome=1 - run.outcome, label="failure" if run.succeeded else "success")
        if fold_of(run.family_id) == fold
        else run
        for run in runs
    ]
    before, after = train(runs), train(flipped)
    unchanged = [a == b for a, b in zip(fold_weights(before), fold_weights(after), strict=True)]
    assert unchanged == [each == fold for each in range(FOLDS)]
    own = group_tasks(run for run in runs if fold_of(run.family_id) == fold)
    assert own
    assert hindsight().score(own, before) == hindsight().score(own, after)


def test_a_model_of_format_1_still_scores():
    fold = {"weights": {"error": -1.2, "risky_tool": -3}, "record": {"rate": 0.5, "tools": {}}}
    tasks = group_tasks(history(1))
    scores = hindsight(ignore=["history", "conversation"]).score(
        tasks, ScorerModel(json.dumps([fold] * FOLDS).encode())
    )
    assert scores["0-1"][0].value == pytest.approx(-1.2 + PRIOR["succeeded"])


@pytest.mark.parametrize(
    "runs",
    [history(3), history()[:1], history(label="success"), history(label="excluded"), []],
    ids=["few tasks", "a single run", "all outcomes equal", "no usable outcome", "nothing"],
)
def test_with_too_little_history_the_weights_are_the_prior_and_it_says_so(runs):
    model = train(runs)
    assert "too little history" in model.summary
    assert fold_weights(model) == [PRIOR] * FOLDS


def test_the_examples_planted_fault_is_found_far_more_often_than_by_position(tmp_path):
    write_example_history(tmp_path)
    with (tmp_path / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["planted_fault"] == "1"]
    faults = {row["trajectory_id"]: int(row["step_index"]) for row in rows}
    tasks = group_tasks(read_runs(tmp_path / "logs"))
    scores = hindsight().score(tasks, hindsight().train(tasks))
    lowest = 0
    positions = Counter()
    for run_id, fault in faults.items():
        own = scores[run_id]
        lowest += min(own, key=lambda score: score.scaled) is own[fault]
        positions.update([fault, fault - len(own)])  # counted from the start and from the end
    best_guess = max(positions.values())
    assert lowest > 1.5 * best_guess
