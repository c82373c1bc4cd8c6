from statistics import fmean

import pytest
import torch

from rl_reward_pipeline.core.trajectory import Step, group_tasks
from rl_reward_pipeline.scorers.implicit_prm.objective import outcome_loss, pair_accuracy
from rl_reward_pipeline.scorers.implicit_prm.sampling import training_runs
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline_tests.builders import make_run
from rl_reward_pipeline_tests.upstream import close_to, recorded, sound_cases


def loss_of(given):
    rows = zip(given["log_ratios"], given["lengths"], strict=True)
    sums = torch.tensor([sum(row[:length]) for row, length in rows])
    return float(outcome_loss(sums, torch.tensor(given["labels"]).float(), given["beta"]))


def accuracy_of(given):
    size, scores, labels = given["group_size"], given["row_scores"], given["labels"]
    starts = range(0, len(scores), size)
    return fmean(pair_accuracy(scores[n : n + size], labels[n : n + size]) for n in starts)


def kept_rows(outcomes, group_size, **settings):
    runs = [
        make_run(str(row), [Step(text="a")], task_id=str(row // group_size), outcome=outcome)
        for row, outcome in enumerate(outcomes)
    ]
    folds = training_runs(group_tasks(runs), ImplicitPrmSettings(**settings))
    return sorted(int(run.id) for fold in folds for run in fold)


@sound_cases("prime_ce_loss")
def test_the_loss_is_primes(given, expected):
    if "error" in expected:
        with pytest.raises(ValueError, match="0 to 1"):
            loss_of(given)
    else:
        assert loss_of(given) == close_to(expected["loss"])


def test_a_saturated_wrong_run_costs_its_true_loss():
    assert loss_of(recorded("prime_ce_loss")["saturated_wrong"]["input"]) == close_to(30)


@sound_cases("prime_pair_accuracy")
def test_pair_accuracy_is_primes(given, expected):
    assert accuracy_of(given) == close_to(expected["accuracy"])


@pytest.mark.parametrize("name", ["tie_winner_first", "tie_winner_last"])
def test_a_tie_counts_half_in_either_order(name):
    assert accuracy_of(recorded("prime_pair_accuracy")[name]["input"]) == 0.5


def has_groups_and_no_length_cap(case):
    """Long runs are windowed here, so none is ever truncated."""
    return case["input"]["group_size"] > 1 and not case["input"]["filter_truncated"]


@sound_cases("prime_accuracy_filter", where=has_groups_and_no_length_cap)
def test_the_accuracy_filter_is_primes(given, expected):
    bounds = {"min_success_rate": given["lower"], "max_success_rate": given["upper"]}
    assert kept_rows(given["outcomes"], given["group_size"], **bounds) == expected["kept_rows"]


def test_lone_attempts_are_kept_where_prime_would_drop_them_all():
    given = recorded("prime_accuracy_filter")["singletons_all_dropped"]["input"]
    assert kept_rows(given["outcomes"], 1) == [0, 1, 2]


def test_training_reads_a_bounded_sample_and_no_run_without_an_outcome():
    assert kept_rows([1, None, 0], 1) == [0, 2]
    assert len(kept_rows([1, 0] * 100, 1, training_runs=20)) == 20
    assert len(kept_rows([1, 0] * 1000, 2000, min_success_rate=0, max_success_rate=1)) == 8
