from collections import defaultdict

import pytest

from rl_reward_pipeline.core.group_baseline import group_advantages
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.scorers.at_grpo import AtGrpoScorer, AtGrpoSettings, mixed_reward
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.upstream import close_to, recorded, sound_cases


def scores_of(runs, **settings):
    return AtGrpoScorer(AtGrpoSettings(**settings), ScorerServices()).score(
        group_tasks(runs), ScorerModel()
    )


def by_group(rewards, group_ids, divide_by_std=True):
    groups = defaultdict(list)
    for reward, group in zip(rewards, group_ids, strict=True):
        groups[group].append(reward)
    found = {
        group: iter(group_advantages(own, "grpo", divide_by_std=divide_by_std))
        for group, own in groups.items()
    }
    return [next(found[group]) for group in group_ids]


@sound_cases("atgrpo_advantage")
def test_advantages_match_upstream(given, expected):
    assert by_group(**given) == close_to(expected["advantages"])


@pytest.mark.parametrize("defect", ["all_singletons_pass_through", "zero_variance_float32_noise"])
def test_lone_and_equal_rewards_have_exactly_no_advantage(defect):
    assert set(by_group(**recorded("atgrpo_advantage")[defect]["input"])) == {0.0}


@sound_cases("atgrpo_reward_mix")
def test_the_default_mix_matches_upstream(given, expected):
    mixed = mixed_reward(given["team"], given["local"], AtGrpoSettings().alpha)
    assert mixed == expected["reward"]


@sound_cases("atgrpo_grouping", where=lambda case: case["input"]["filter_ratio"] == 0)
def test_steps_are_grouped_as_upstream_means_them_to_be(given, expected):
    steps, places = defaultdict(list), []
    for sample, turn, agent, _ in given["rows"]:
        places.append((str(sample), len(steps[sample])))
        steps[sample].append(shell_step(f"turn {turn} of {agent}", agent=f"agent {agent}"))
    runs = [
        make_run(str(n), own, task_id=str(n // given["sample_num"]), outcome=float(n**2))
        for n, own in steps.items()
    ]
    scores = scores_of(runs)
    outcomes = [row[0] ** 2 for row in given["rows"]]
    found = [scores[run_id][index].value or 0.0 for run_id, index in places]
    assert found == close_to(by_group(outcomes, expected["groups"]))


def test_different_tasks_are_never_pooled():
    rows = recorded("atgrpo_grouping")["engine_passes_task_index"]["input"]["rows"]
    runs = [
        make_run(str(n), [shell_step("ls")], task_id=str(task), outcome=float(reward))
        for n, (task, _, _, reward) in enumerate(rows)
    ]
    scores = scores_of(runs)
    for (score,) in (scores[run.id] for run in runs):
        assert score.value == 0
        assert "group of 2" in score.reason and "no spread" in score.reason


def team(run_id, outcome, *, tester_fails=False, extra=()):
    steps = [*extra, shell_step("write", agent="coder")]
    steps.append(shell_step("check", agent="tester", failed=tester_fails))
    return make_run(run_id, steps, task_id="task", outcome=outcome)


def test_a_local_failure_costs_only_the_agent_that_made_it():
    coder, tester = scores_of([team("a", 1.0, tester_fails=True), team("b", 1.0)])["a"]
    assert coder.value == 0
    assert tester.value < 0 and tester.scaled < 0.5
    assert "group of 2 at turn 0 of tester" in tester.reason


def test_alpha_weighs_the_team_against_the_step():
    runs = [team("a", 1.0, tester_fails=True), team("b", 0.0)]
    assert scores_of(runs, alpha=2)["a"][1].value > 0 > scores_of(runs, alpha=0)["a"][1].value


def test_an_agent_with_no_counterpart_is_null_and_shifts_no_other_turn():
    scout, coder, _ = scores_of(
        [team("a", 1.0, extra=[shell_step("look", agent="scout")]), team("b", 0.0)]
    )["a"]
    assert scout.value is None and "group of 1" in scout.reason
    assert coder.value == close_to(0.7071)


def test_a_run_without_an_outcome_is_in_no_group_of_runs_with_one():
    scores = scores_of([team("a", 1.0), team("b", 0.0), team("c", None)])
    assert scores["a"][0].value == close_to(0.7071)
    assert scores["c"][0].value is None and "no outcome" in scores["c"][0].reason
