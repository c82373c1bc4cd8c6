import pytest
from pydantic import ValidationError

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.judge.scorer import JudgeScorer
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step

RUN = make_run("r", [shell_step("ls")])


def test_a_key_alone_configures_no_judge(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("RL_REWARD_JUDGE_MODEL", "test")
    with pytest.raises(UsageError, match="no judge is configured: set base_url and model"):
        JudgeScorer(JudgeSettings(), ScorerServices())


def test_the_usual_variables_are_enough(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.setenv("RL_REWARD_JUDGE_MODEL", "chosen")
    JudgeScorer(JudgeSettings(), ScorerServices()).score([(RUN,)], ScorerModel())
    (request,) = server.requests
    assert (request.body["model"], request.headers["authorization"]) == ("chosen", "Bearer usual")


def test_the_usual_key_goes_to_no_other_server(server, judge, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    judge([RUN])
    assert "usual" not in str(server.requests[0].headers)


def test_a_named_key_is_sent_and_a_missing_one_says_what_to_set(server, judge, monkeypatch):
    with pytest.raises(UsageError, match="TEAM_KEY"):
        judge([RUN], api_key_env="TEAM_KEY")
    monkeypatch.setenv("TEAM_KEY", "team\n")
    judge([RUN], api_key_env="TEAM_KEY")
    assert server.requests[0].headers["authorization"] == "Bearer team"


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://me:pw@127.0.0.1", "http://127.0.0.1:x"]
)
def test_a_wrong_address_is_refused(url, monkeypatch):
    with pytest.raises(ValidationError, match="must"):
        JudgeSettings(base_url=url)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(UsageError, match="OPENAI_BASE_URL must"):
        JudgeScorer(JudgeSettings(model="test"), ScorerServices())


def test_a_context_with_no_room_for_the_log_is_refused(judge):
    with pytest.raises(UsageError, match="raise context_tokens"):
        judge([RUN], context_tokens=2048, reply_tokens=1500)
