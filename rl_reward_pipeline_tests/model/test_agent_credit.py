from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from rl_reward_pipeline.core.trajectory import QueueAttempt, ScoredRun, StepRow
from rl_reward_pipeline.model.agent_credit import (
    AgentSums,
    agent_records,
    agent_shares,
    teamwork,
    wilson_interval,
)
from rl_reward_pipeline.model.settings import AgentCreditSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step

BLEND = AgentCreditSettings()
ROW = StepRow("r", "t", 0, None, "bash", None, "ok", 1, 1, None, "", 0, None, None, None, None, {})


def worked(run_id, outcome, steps, **fields):
    run = make_run(run_id, [shell_step("ls")] * len(steps), outcome=outcome, **fields)
    rows = tuple(replace(ROW, agent=agent, reward=reward) for agent, reward in steps)
    return teamwork(ScoredRun(run, rows))


def row(task_id, outcome, agent):
    queued = {
        "task_id": task_id,
        "parent_family": "1",
        "queue_attempt": QueueAttempt("q", 1, "failed"),
    }
    return worked(f"{task_id}-{outcome}", outcome, [(agent, 0.5)], **queued)


def credits(*runs, blend=BLEND):
    return {share.agent: share.credit for share in agent_shares(runs, blend)}


def test_the_blend_on_worked_numbers():
    run = worked("r", 1, [("a", 0.8), ("a", 0.4), ("b", 0.4)])
    expected = 0.60 * 1.2 / 1.6 + 0.25 / 2 + 0.15 * 0.6 / 1.0
    assert credits(run) == pytest.approx({"a": expected, "b": 1 - expected})
    even = AgentCreditSettings(individual=0, agent=5, turn=0)
    assert credits(run, blend=even) == {"a": 0.5, "b": 0.5}


def test_a_loss_falls_on_the_agent_with_the_poor_steps():
    split = credits(worked("r", -1, [("good", 0.9), ("poor", 0.1)]))
    assert split["poor"] < split["good"] < 0


@settings(derandomize=True)
@given(
    st.floats(-100, 100),
    st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.none() | st.floats(0, 1))),
)
def test_credits_sum_to_the_outcome(outcome, steps):
    assert sum(credits(worked("r", outcome, steps)).values()) == pytest.approx(outcome)


def test_a_family_shares_its_roots_latest_outcome():
    family = [row("1", 0, "a"), row("2", 0, "b"), row("3", None, "idle"), row("1", 1, "a")]
    assert credits(*family) == pytest.approx({"a": 0.5, "b": 0.5})


def test_a_waiting_root_has_the_mean_of_its_children():
    split = credits(row("1", None, "a"), row("2", 1, "b"), row("3", 0, "b"))
    assert split == pytest.approx({"b": 0.5})


def test_a_record_leaves_out_missing_outcomes_and_failures_that_were_no_fault():
    steps = [("a", 0.5)]
    runs = [worked(str(n), outcome, steps) for n, outcome in enumerate([1, 1, 0, None])]
    runs.append(worked("down", 0, steps, agent_at_fault=False))
    sums = AgentSums()
    for run in runs:
        sums.add(run, *run.parts)
    (record,) = agent_records({"a": sums})
    assert (record.runs, record.successes, record.mean_reward) == (3, 2, 0.5)
    assert record.low < record.success_rate < record.high


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (7, 10), (50, 50)])
def test_the_interval_is_wilsons(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))
