import pytest

from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.judge.scorer import JudgeScorer
from rl_reward_pipeline.scorers.judge.settings import MODEL_VARIABLE, JudgeSettings


@pytest.fixture(autouse=True)
def _no_ambient_judge(monkeypatch, server):
    monkeypatch.delenv(MODEL_VARIABLE, raising=False)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def judge(server, notices):
    """Each call is a new run, with the cache of the earlier ones."""
    services = ScorerServices(notify=notices.append)

    def score(runs, **settings):
        settings = JudgeSettings(**{"base_url": server.url, "model": "test", **settings})
        return JudgeScorer(settings, services).score(group_tasks(runs), ScorerModel())

    return score
