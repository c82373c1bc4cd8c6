from dataclasses import replace
from random import Random

import pytest

from benchmarks.training.environments import Tool, Workflow
from benchmarks.training.estimators import gigpo, grpo, product
from benchmarks.training.learner import GROUP_SIZE, Episode, Policy, Turn, reached_goal, train
from benchmarks.training.tasks import TUNED


def episode(answers, outcome):
    return Episode([Turn(0, 0, [1.0], "act", answer) for answer in answers], outcome)


def trained(world, groups):
    """Fresh episodes of a policy that was trained on the product's advantages."""
    policy, random = Policy(), Random(0)
    for _ in range(groups):
        group = [policy.play(world, random) for _ in range(GROUP_SIZE)]
        policy.update(group, product(world, group), 3.0)
    return [policy.play(world, random) for _ in range(100)]


def test_the_baselines_on_worked_numbers():
    group, unit = [episode(["a", "b"], 1), episode(["c", "d"], 0)], 0.5**0.5
    world = TUNED["release"]
    assert grpo(world, group)[0] == pytest.approx([unit, unit], abs=1e-4)
    # Only the first steps follow the same observation.
    assert gigpo(world, group)[1] == pytest.approx([-2 * unit, -unit], abs=1e-4)


def test_a_task_with_every_trap_is_learned_before_grpo_gets_there():
    world = TUNED["repair"]
    assert reached_goal(train(world, product, 3.0, 0, 240))
    assert not reached_goal(train(world, grpo, 3.0, 0, 240))


def test_a_trained_policy_neither_quits_nor_pads_nor_farms():
    episodes = trained(TUNED["repair"], 30)
    assert sum(one.outcome for one in episodes) >= 90
    assert sum(len(one.turns) for one in episodes) / 100 < 7.5  # the shortest way takes 6


def test_a_policy_that_can_never_pass_still_neither_quits_nor_farms():
    world = replace(TUNED["repair"], goal=("the impossible",), max_steps=10)
    actions = [turn.action for one in trained(world, 20) for turn in one.turns[:2]]
    assert sum(action in ("submit", *world.chatter) for action in actions) < 0.1 * len(actions)


def test_a_long_and_safe_way_beats_a_short_and_risky_one():
    tools = {"build": Tool(), "check": Tool(needs=("build",))}
    episodes = trained(Workflow("Ship it.", tools, ("check",), luck=0.7, max_steps=6), 40)
    assert sum("check" in [turn.action for turn in one.turns] for one in episodes) >= 90
