import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.metrics import (
    Comparison,
    auroc,
    best_of_n,
    matched_auroc,
    root_cause_accuracy,
)
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.evaluation.baselines import BASELINES, baseline_values
from rl_reward_pipeline_tests.builders import make_run, shell_step


def run(run_id, outcome, steps=2, task_id=None):
    return make_run(run_id, [shell_step("ls")] * steps, outcome=outcome, task_id=task_id)


ITEMS = st.builds(
    Comparison, st.sampled_from("abc"), st.integers(0, 2), st.booleans(), st.integers(-2, 2)
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(ITEMS, max_size=25))
def test_auroc_is_the_share_of_pairs_won_within_each_stratum(items):
    pairs = [
        (good.score > bad.score) + (good.score == bad.score) / 2
        for good in items
        for bad in items
        if good.good and not bad.good and good.stratum == bad.stratum
    ]
    estimate = auroc(items)
    if pairs:
        assert (estimate.value, estimate.count) == pytest.approx(
            (sum(pairs) / len(pairs), len(pairs))
        )
    else:
        assert estimate is None


# Good steps are commoner late in a run and in successes, which flatters a plain AUROC.
TASKS = group_tasks(run(str(n), n % 2) for n in range(60))
LABELS = {(str(n), i): n % 7 < 1 + 2 * i + 2 * (n % 2) for n in range(60) for i in range(2)}
TRUTH = {str(n): [float(LABELS[str(n), i]) for i in range(2)] for n in range(60)}


@pytest.mark.parametrize("name", ["position", "outcome"])
def test_outcome_and_position_earn_exactly_a_half(name):
    estimate = matched_auroc(TASKS, baseline_values(name, TASKS), LABELS)
    assert (estimate.low, estimate.value, estimate.high) == (0.5, 0.5, 0.5)


def test_matching_on_the_outcome_alone_lets_position_count():
    assert matched_auroc(TASKS, baseline_values("position", TASKS), LABELS, "outcome").value < 0.45


def test_the_gain_over_a_baseline_is_the_difference_with_its_own_interval():
    chance = baseline_values("random", TASKS)
    alone = matched_auroc(TASKS, chance, LABELS)
    gain = matched_auroc(TASKS, TRUTH, LABELS, baseline=chance)
    assert alone.low < 0.5 < alone.high
    assert gain.value == pytest.approx(1 - alone.value)
    assert 0 < gain.low < gain.value < gain.high


def test_many_steps_of_few_tasks_do_not_narrow_the_interval():
    def width(copies):
        items = [Comparison(str(n), 0, n % 2 == 0, n % 5) for n in range(20)] * copies
        return auroc(items).high - auroc(items).low

    assert width(50) == pytest.approx(width(1))


def test_best_of_n_shares_ties_and_skips_what_offers_no_choice():
    outcomes = {"a1": 1, "a2": 0, "b1": 1, "b2": 0, "b3": None, "c1": 0}
    tasks = group_tasks(run(key, outcome, task_id=key[0]) for key, outcome in outcomes.items())
    values = {key: [0.5, 0.5] for key in outcomes} | {"a1": [0.9, None], "b3": [1.0, 1.0]}
    estimate = best_of_n(tasks, values)
    assert (estimate.value, estimate.count) == (0.75, 2)


def test_root_cause_accuracy_shares_ties():
    runs = [("a", [0.9, 0.1], {0}), ("b", [0.9, 0.1], {1}), ("c", [0.5, 0.5], {1})]
    assert root_cause_accuracy(runs).value == 0.5


@pytest.mark.parametrize("name", BASELINES)
def test_no_baseline_depends_on_the_order_of_tasks(name):
    values = baseline_values(name, TASKS)
    assert len(values) == len(TASKS) and values == baseline_values(name, TASKS[::-1])
