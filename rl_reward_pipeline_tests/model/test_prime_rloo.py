import math
from itertools import chain

from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.model.prime_rloo import (
    normalised,
    prime_advantages,
    rloo_returns,
    whitened,
)
from rl_reward_pipeline_tests.builders import make_run
from rl_reward_pipeline_tests.upstream import close_to, recorded, sound_cases


def unpadded(rows, lengths):
    return [row[:length] for row, length in zip(rows, lengths, strict=True)]


def returns_of(given):
    rows = given["process_rewards"] or [[0.0] * length for length in given["lengths"]]
    rows, size = unpadded(rows, given["lengths"]), given["group_size"]
    gammas = given["gamma_process"], given["gamma_outcome"]
    return [
        row
        for n in range(0, len(rows), size)
        for row in rloo_returns(rows[n : n + size], given["outcomes"][n : n + size], *gammas)
    ]


@sound_cases("prime_rloo", where=lambda case: "error" not in case["output"])
def test_returns_and_advantages_are_primes(given, expected):
    returns = returns_of(given)
    assert list(chain(*returns)) == close_to(list(chain(*expected["returns"])))
    assert list(chain(*whitened(returns))) == close_to(list(chain(*expected["advantages"])))


def test_a_group_of_one_gives_zero_where_prime_divides_by_zero():
    assert returns_of(recorded("prime_rloo")["group_of_one"]["input"]) == [[0, 0, 0], [0]]


@sound_cases("prime_token_rewards")
def test_rewards_are_normalised_as_in_prime(given, expected):
    pairs = zip(given["prm_logprobs"], given["ref_logprobs"], strict=True)
    ratios = [[mine - base for mine, base in zip(*pair, strict=True)] for pair in pairs]
    rows = unpadded(ratios, given["lengths"])
    if given["granularity"] == "whole":
        rows = [[0.0] * (len(row) - 1) + [sum(row)] for row in rows]
    wanted = unpadded(expected["normalised"], given["lengths"])
    assert list(chain(*normalised(rows))) == close_to(list(chain(*wanted)))


def test_a_step_without_a_reward_has_no_advantage_and_moves_no_other():
    runs = [make_run(name, [Step()] * steps) for name, steps in (("a", 3), ("b", 1), ("c", 1))]
    outcomes = {"a": 1e300, "b": 0.0, "c": 0.0}
    rewards = {"a": [0.9, None, 0.6], "b": [0.2], "c": [None]}
    found = prime_advantages(runs, outcomes, rewards, 1.0)
    dense = prime_advantages(runs, outcomes, rewards | {"a": [0.9, 0.6, None]}, 1.0)
    assert found["a"] == (dense["a"][0], None, dense["a"][1]) and found["c"] == (None,)
    assert math.isfinite(found["a"][0]) and found["a"][0] > 0 > found["b"][0]
