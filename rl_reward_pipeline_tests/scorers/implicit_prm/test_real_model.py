import pytest
from sklearn.metrics import roc_auc_score

from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.implicit_prm.scorer import ImplicitPrmScorer
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline_tests.llm.models import small_model
from rl_reward_pipeline_tests.scorers.implicit_prm.history import history, is_reckless

SEEN = "api auth billing cache chat docs email feed forms index jobs login".split()  # noqa: SIM905
UNSEEN = ["maps", "orders", "parser", "queue", "search", "upload"]


@pytest.mark.slow
def test_trained_on_outcomes_alone_it_tells_unseen_good_steps_from_bad():
    settings = ImplicitPrmSettings(model=small_model(), runs_per_update=2)
    scorer = ImplicitPrmScorer(settings, ScorerServices())
    model = scorer.train(history(SEEN))

    unseen = [tuple(run.without_outcome() for run in task) for task in history(UNSEEN, seed=1)]
    scores = scorer.score(unseen, model)

    runs = [run for task in unseen for run in task]
    good = [not is_reckless(step) for run in runs for step in run.steps]
    rewards = [score.scaled for run in runs for score in scores[run.id]]
    assert roc_auc_score(good, rewards) >= 0.95
    assert model.figures["held_out_pair_accuracy"] >= 0.9
