import pytest

from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.llm import connection
from rl_reward_pipeline.llm.settings import KEY_VARIABLE, URL_VARIABLE
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.judge.scorer import JudgeScorer
from rl_reward_pipeline.scorers.judge.settings import MODEL_VARIABLE, JudgeSettings
from rl_reward_pipeline_tests.llm.fake_server import fake_server


@pytest.fixture(autouse=True)
def _no_ambient_judge_and_short_pauses(monkeypatch):
    for variable in (URL_VARIABLE, KEY_VARIABLE, MODEL_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0.001)


@pytest.fixture
def server():
    with fake_server() as running:
        yield running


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
