from statistics import fmean

import pytest

from benchmarks.blame import fitted, read_set, set_left_out
from benchmarks.datasets import CAUSE_SETS
from rl_reward_pipeline.diagnosis.weights import shipped_weights


@pytest.mark.slow
def test_the_shipped_weights_are_the_fits_and_carry_over_to_a_set_left_out(shared):
    sets = {name: read_set(name, shared / "data") for name in CAUSE_SETS}
    for kind, weights in fitted(sets).kinds.items():
        assert shipped_weights().kinds[kind] == pytest.approx(weights, rel=0.15, abs=0.1)
    assert fmean(figures.top_step for figures in set_left_out(sets).values()) > 0.5
