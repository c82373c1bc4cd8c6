import math
from dataclasses import replace

import pytest

from rl_reward_pipeline.core.metrics import cause_figures
from rl_reward_pipeline.diagnosis.clue import CLUES, Clue
from rl_reward_pipeline.diagnosis.fit import Example, calibrated, fit_weights
from rl_reward_pipeline.diagnosis.outline import RUN_KINDS
from rl_reward_pipeline.diagnosis.weights import BlameWeights, shipped_weights

FIRST = Example("run", "task", "team", [Clue(0, "origin")], [True, False])
SECOND = replace(FIRST, is_cause=[False, True])


def test_the_fit_finds_the_log_odds_of_a_clue():
    weights = fit_weights([FIRST] * 3 + [SECOND], firmness=1e-6)
    assert weights.kinds["team"]["origin"] == pytest.approx(math.log(3), abs=0.01)


def test_a_kind_without_examples_learns_from_the_others_but_less():
    weights = fit_weights([FIRST] * 30 + [SECOND] * 10).kinds
    assert 0 < weights["records"]["origin"] < weights["team"]["origin"]


def test_the_prior_holds_until_the_examples_outweigh_it():
    prior = shipped_weights()
    assert fit_weights([], prior) == prior
    few, many = (fit_weights([SECOND] * n, prior).kinds["team"]["origin"] for n in (1, 50))
    assert many < 0 < few < prior.kinds["team"]["origin"]


def test_calibration_sharpens_chances_that_are_too_low():
    def stated(weights):
        return FIRST.chances(weights)[0]

    timid = BlameWeights({kind: {"origin": 1.0} for kind in RUN_KINDS})
    assert stated(timid) < 0.72
    assert stated(calibrated(timid, [FIRST] * 3 + [SECOND])) == pytest.approx(0.75, abs=0.01)


def test_the_shipped_weights_cover_every_kind_and_clue():
    kinds = shipped_weights().kinds
    assert {kind: tuple(own) for kind, own in kinds.items()} == dict.fromkeys(RUN_KINDS, CLUES)
    assert shipped_weights().scaled("team", 0.5).version != shipped_weights().version


def test_the_three_measures_on_worked_numbers():
    found = cause_figures([([0.8, 0.2], [True, False]), ([0.5, 0.5], [False, True])])
    assert (found.top_step, found.stated) == (0.75, pytest.approx(0.65))
    assert found.log_loss_saved == pytest.approx(math.log(1.6) / 2)
