"""The client against what servers really do."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from threading import Event

import pytest

from rl_reward_pipeline.core.cache import MemoryCache
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.llm import connection
from rl_reward_pipeline.llm.prompts import Prompt
from rl_reward_pipeline.llm.server import ServerModel
from rl_reward_pipeline.llm.session import Request, Session
from rl_reward_pipeline.llm.settings import LanguageModelSettings
from rl_reward_pipeline_tests.llm.fake_server import Response, completion, refusal

MANY = [f"question {number}" for number in range(30)]


@pytest.fixture
def ask(server):
    """Each question's reply, or why there is none."""
    server.answer = lambda request: completion("fine")

    def ask(questions=("question",), cache=None, **keys):
        settings = LanguageModelSettings(
            **{"base_url": server.url, "model": "test", "concurrency": 1, **keys}
        )
        session = Session("test", settings, cache or MemoryCache(), lambda message: None)
        model, requests = ServerModel(settings, session.budget), {}
        for text in questions:
            turns = [{"role": "system", "content": "Rules."}, {"role": "user", "content": text}]
            requests[text] = Request("task", 5, partial(model.reply, Prompt(turns, "reply", {})))
        answers = session.answers(model, requests, str)
        return [str(answers[text]) for text in questions]

    return ask


@pytest.fixture
def openai_variables(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "ambient-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Team: ambient")
    monkeypatch.setenv("TEAM_KEY", "configured")


def test_a_server_gets_only_what_was_configured_for_it(server, ask, openai_variables):
    ask(api_key_env="TEAM_KEY", headers_env={"X-Gateway": "TEAM_KEY"})
    headers = server.requests[0].headers
    assert (headers["authorization"], headers["x-gateway"]) == ("Bearer configured", "configured")
    assert "ambient" not in str(headers)


def test_the_organisation_and_project_are_for_openai_alone(openai_variables):
    headers = LanguageModelSettings(base_url="https://api.openai.com/v1").headers()
    assert headers == {"openai-organization": "ambient-org", "openai-project": "ambient-project"}


def test_a_header_whose_variable_is_not_set_is_named(ask):
    with pytest.raises(UsageError, match=r"headers_env names \(NOT_SET\)"):
        ask(headers_env={"X-Gateway": "NOT_SET"})


@pytest.mark.parametrize("words", ["Your input was flagged", "Forbidden"])
def test_a_403_for_one_log_costs_only_that_one(server, ask, words):
    server.answer = lambda r: refusal(403, words) if r.question == MANY[0] else completion("fine")
    first, *others = ask(MANY)
    assert words in first and others == ["fine"] * 29


@pytest.mark.parametrize(
    ("response", "calls", "reason"),
    [
        (refusal(403, "Invalid API key"), 1, "api_key_env"),
        (refusal(403, "Forbidden"), 10, "api_key_env"),
        (refusal(403, "Your input was flagged"), 30, "flagged"),
        (refusal(402, "Pay up"), 1, "credit or quota"),
        (Response({"error": {"message": "No", "code": "insufficient_quota"}}, 429), 1, "quota"),
        (Response({"error": {"message": "No", "code": 402}}), 1, "credit or quota"),
        (Response(b"", 308, {"Location": "/elsewhere"}), 1, "check base_url"),
    ],
)
def test_what_no_question_can_get_past_stops_the_run(server, ask, response, calls, reason):
    server.answer = lambda request: response
    assert [reason in answer for answer in ask(MANY)] == [True] * 30
    assert len(server.requests) == calls


def message(**fields):
    return Response({"choices": [{"message": fields, "finish_reason": "stop"}]})


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        (
            message(
                content=[
                    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
                    {"type": "reasoning", "text": "Hm."},
                    {"type": "text", "text": "fi"},
                    {"type": "text", "text": "ne"},
                ]
            ),
            "fine",
        ),
        (message(content=None, refusal="I cannot."), "the model refused: I cannot."),
        (message(content=[{"type": "refusal", "refusal": "No."}]), "the model refused: No."),
        (Response({"error": {"message": "Model is loading"}}), "an error (Model is loading)"),
        (Response({"error": "out of memory"}), "an error (out of memory)"),
        (Response({"choices": [{"error": {"code": 400, "message": "Bad"}}]}), "400 (Bad)"),
        (Response({"detail": "No such field"}, 422), "422 (No such field)"),
        (Response(b"<h1>Bad gateway</h1>", 502), "502 (<h1>Bad gateway</h1>)"),
    ],
)
def test_a_response_is_read_for_what_it_says(server, ask, response, answer):
    server.answer = lambda request: response
    assert ask()[0].endswith(answer)


def test_a_passing_error_under_a_200_is_retried(server, ask):
    overloaded = Response({"error": {"code": 503, "message": "Overloaded"}})
    server.answer = lambda request: overloaded if len(server.requests) < 3 else completion("fine")
    assert ask() == ["fine"]


def test_a_pause_may_be_asked_for_as_a_date_or_in_milliseconds(server, ask, monkeypatch):
    pauses = []

    class Impatient(Event):
        def wait(self, timeout):
            pauses.append(timeout)

    monkeypatch.setattr(connection, "Event", Impatient)
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    headers = [{"Retry-After": tomorrow}, {"retry-after-ms": 2500, "Retry-After": 3}]
    headers += [{"Retry-After": "soon"}, {}]
    server.answer = lambda request: refusal(429, **headers[len(server.requests) - 1])
    ask()
    assert pauses == [30, 2.5, pytest.approx(0, abs=0.01)]


def test_a_server_with_no_system_role_gets_the_instructions_from_the_user(server, ask):
    server.answer = lambda request: (
        refusal(400, "System role not supported")
        if request.body["messages"][0]["role"] == "system"
        else completion(request.question)
    )
    assert ask() == ["Rules.\n\nquestion"]


def test_a_budget_goes_to_the_first_questions_however_many_run_at_once(ask):
    assert [answer == "fine" for answer in ask(MANY, concurrency=16, max_calls=3)] == [
        number < 3 for number in range(30)
    ]


def test_an_interruption_keeps_the_answers_so_far_and_waits_for_no_other(server, ask):
    released = Event()

    class Interrupted(MemoryCache):
        def put(self, task_id, entries):
            super().put(task_id, entries)
            raise KeyboardInterrupt

    finished = []

    def answer(request):
        if request.question != MANY[0]:
            released.wait(100)
            finished.append(request)
        return completion("fine")

    server.answer, cache = answer, Interrupted()
    with pytest.raises(KeyboardInterrupt):
        ask(MANY, cache, concurrency=4)
    assert list(cache.get(MANY)) == MANY[:1] and not finished
    released.set()
