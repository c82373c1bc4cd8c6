import math
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.group_baseline import group_advantages
from rl_reward_pipeline.core.trajectory import Step, group_tasks
from rl_reward_pipeline.model.advantage import advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.upstream import close_to, recorded, sound_cases

METHODS = ("graph", "grpo", "art", "rloo", "gae")


def attempt(run_id, outcome, length=1, task_id="task", **fields):
    steps = [shell_step(f"{run_id} {index}") for index in range(length)]
    return make_run(run_id, steps, task_id=task_id, outcome=outcome, **fields)


def advantages_of(runs, **options):
    rewards = {run.id: [1.0] * len(run.steps) for run in runs}
    found = {}
    for task in group_tasks(runs):
        found |= advantages(task, rewards, AdvantageSettings(**options))
    return found


def agent_r1_rows(case):
    totals, lengths = defaultdict(float), defaultdict(int)
    for key, reward in zip(case["trajectory_ids"], case["rewards"], strict=True):
        totals[key] += reward
        lengths[key] += 1
    groups = dict(zip(case["trajectory_ids"], case["group_ids"], strict=True))
    runs = [attempt(key, totals[key], lengths[key], groups[key]) for key in totals]
    found = advantages_of(runs, divide_by_std=case["divide_by_std"])
    return [value for key in totals for value in found[key].values]


@sound_cases("agent_r1_grpo")
def test_grpo_matches_agent_r1(given, expected):
    assert agent_r1_rows(given) == close_to(expected["advantages"])


def test_a_lone_run_does_not_keep_its_raw_total():
    rows = agent_r1_rows(recorded("agent_r1_grpo")["singleton_keeps_raw_total"]["input"])
    assert rows == close_to([0.7071, -0.7071, None, None])


@sound_cases("art_group_advantage")
def test_art_matches_upstream(given, expected):
    found = group_advantages(given["rewards"], "art", divide_by_std=given["scale_rewards"])
    assert found == close_to(expected["advantages"])


def test_rloo_compares_with_the_mean_of_the_others():
    assert group_advantages([1, 0, 0, 1, 1], "rloo") == close_to([0.5, -0.75, -0.75, 0.5, 0.5])


@pytest.mark.parametrize("method", ["grpo", "art", "rloo"])
def test_float32_residue_is_no_spread(method):
    runs = [attempt(str(n), 0.699999988079071 if n else 0.7) for n in range(8)]
    found = advantages_of(runs, method=method)
    for run in runs:
        assert found[run.id].values == (0.0,)
        assert "no spread" in found[run.id].reason


@pytest.mark.parametrize("method", METHODS)
def test_a_seven_to_one_group_stays_small(method):
    runs = [attempt(str(n), 0.699999988079071 if n else 0.0) for n in range(8)]
    assert -5 < advantages_of(runs, method=method)["0"].values[0] < 0


@pytest.mark.parametrize("method", METHODS)
def test_groups_follow_the_task_id_and_a_group_of_one_says_so(method):
    runs = [
        attempt("a", 1.0, prompt="Work in /tmp/a"),
        attempt("b", 0.0, prompt="Work in /tmp/b"),
        attempt("alone", 0.0, task_id="other", prompt="Work in /tmp/a"),
    ]
    found = advantages_of(runs, method=method)
    assert found["a"].values[0] > 0 > found["b"].values[0]
    assert found["alone"].values == (None,)
    assert "group of one" in found["alone"].reason


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("outsider", "reason"),
    [
        (attempt("x", None), "no outcome"),
        (attempt("x", 1.0, label="suspect"), "suspect"),
        (attempt("x", 0.0, agent_at_fault=False), "not the agent's fault"),
    ],
)
def test_a_missing_or_untrusted_outcome_is_in_no_baseline(method, outsider, reason):
    runs = [attempt("a", 1.0), attempt("b", 0.0)]
    found = advantages_of([*runs, outsider], method=method)
    left_out = found.pop("x")
    assert left_out.values == (None,)
    assert reason in left_out.reason
    assert found == advantages_of(runs, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_a_long_run_counts_once(method):
    def winner(length):
        runs = [attempt("a", 1.0), attempt("b", 0.0, length), attempt("c", 1.0)]
        return advantages_of(runs, method=method)["a"].values

    assert winner(200) == close_to(winner(1))


def test_the_shaped_outcome_is_compared_and_a_step_never_reached_has_none():
    steps = [shell_step("ls"), Step("rm x", status="not_reached")]
    penalised = make_run("a", steps, task_id="task", outcome=1.0, shaped_outcome=0.0)
    assert advantages_of([penalised, attempt("b", 1.0)], method="grpo")["a"].values == close_to(
        (-0.7071, None)
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=6),
    st.sampled_from(METHODS),
    st.booleans(),
)
def test_any_finite_outcomes_give_finite_advantages(outcomes, method, divide):
    runs = [attempt(str(n), outcome, 2) for n, outcome in enumerate(outcomes)]
    found = advantages_of(runs, method=method, divide_by_std=divide)
    assert all(list(map(math.isfinite, found[run.id].values)) == [True, True] for run in runs)
