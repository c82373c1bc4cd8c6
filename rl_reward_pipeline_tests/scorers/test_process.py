import pytest

from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.process import ProcessScorer, ProcessSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step


def score(*steps, **settings):
    scorer = ProcessScorer(ProcessSettings(**settings), ScorerServices())
    return scorer.score([(make_run("a", steps),)], ScorerModel())["a"]


def test_each_rule_costs_its_penalty_and_is_named():
    failing = shell_step("cat a", "no", failed=True)
    scores = score(shell_step("ls"), shell_step("grep x b", ""), failing, failing)
    assert [(each.value, each.reason) for each in scores] == [
        (0, "no error, repeat or empty result"),
        (-0.25, "returned nothing"),
        (-1, "ended in an error"),
        (-1.5, "ended in an error; repeats step 2"),
    ]
    assert [each.scaled for each in scores] == pytest.approx([1, 0.595, 0.125, 0.044], abs=1e-3)


def test_a_silent_change_is_not_an_empty_result():
    assert score(shell_step("mkdir out", ""))[0].value == 0


def test_a_penalty_can_be_changed():
    assert score(shell_step("ls", ""), empty_penalty=2)[0].value == -2


def test_a_step_that_was_not_reached_has_no_score():
    assert score(Step("later", status="not_reached"))[0].value is None
