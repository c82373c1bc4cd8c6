import socket
from threading import Event

import pytest

from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.llm import connection
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.fake_server import (
    Response,
    completion,
    graded,
    refusal,
    scores_text,
)

RUN = make_run("r", [shell_step("ls"), shell_step("make")], outcome=1)
MANY = [make_run(f"r{n}", [shell_step(f"echo {n}")]) for n in range(40)]
GOOD = scores_text([("1", 0.5), ("2", 0.5)])

FAULTS = {
    # https://github.com/OpenPipe/ART/issues/477
    "out of range": (completion(scores_text([("1", 7), ("2", 15)])), "outside 0 to 1", 2),
    "broken JSON": (completion(GOOD[:-9]), "not the JSON", 1),
    # https://github.com/NVIDIA-NeMo/Evaluator/pull/1094
    "prose": (completion("Both steps look fine."), "Both steps look fine.", 1),
    "no content": (completion(None), "said nothing", 1),
    "not a number": (completion(scores_text([("1", float("nan")), ("2", 1)])), "outside", 2),
    "short of answers": (completion(scores_text([("1", 0.5)])), "ids 1, 2 and gave 1", 2),
    "the example copied": (completion(scores_text([("a", 0.1), ("b", 0.9)])), "gave a, b", 2),
    "cut off": (completion(GOOD, "length"), "reply_tokens", 1),
    "filtered": (completion(GOOD, "content_filter"), "content filter", 1),
    "a web page": (Response(b"<html>Welcome</html>"), "no chat completion", 1),
    "no choices": (Response({"choices": []}), "no chat completion", 1),
    "rate limit": (refusal(429), "rate-limited", 4),
    "overloaded": (refusal(503, "queue full"), "503 (queue full)", 4),
    "context overflow": (refusal(400, "exceeds the context size"), "exceeds the context", 1),
    "bad key": (refusal(401), "api_key_env", 1),
    "unknown model": (refusal(404), "check base_url", 1),
}


@pytest.mark.parametrize(("response", "reason", "calls"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_null_with_a_reason_and_is_asked_again_in_the_next_run(
    server, judge, notices, response, reason, calls
):
    server.answer = lambda request: response
    for score in judge([RUN])["r"]:
        assert (score.value, score.scaled, score.try_again) == (None, None, True)
        assert reason in score.reason
    assert len(server.requests) == calls
    assert reason in notices[-1]

    server.answer = graded
    assert [score.scaled for score in judge([RUN])["r"]] == [0.75, 0.75]


def test_seven_scores_for_eight_attempts_end_only_their_own_task(server, judge):
    """https://github.com/OpenPipe/ART/pull/825"""
    server.answer = lambda request: completion(scores_text((key, 1) for key in request.ids[:7]))
    eight = [make_run(str(n), [Step(text=f"do {n}")], task_id="t") for n in range(8)]
    scores = judge([*eight, RUN], mode="rank", concurrency=1)
    assert [scores[run.id][0].scaled for run in eight] == [None] * 8
    assert scores["r"][0].scaled == 1
    assert "An earlier reply was refused" in server.requests[-1].question


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_fault_is_retried(server, judge, status):
    server.answer = lambda request: refusal(status) if len(server.requests) < 3 else graded(request)
    assert judge([RUN])["r"][0].scaled == 0.75


def test_retry_after_sets_the_pause_up_to_a_limit(server, judge, monkeypatch):
    pauses = []

    class Impatient(Event):
        def wait(self, timeout):
            pauses.append(timeout)

    monkeypatch.setattr(connection, "Event", Impatient)
    asked = iter([7, 86_400, 0])
    server.answer = lambda request: refusal(429, **{"Retry-After": next(asked)})
    judge([RUN], retries=2)
    assert pauses == [7, 30]


def test_a_slow_server_times_out(server, judge):
    released = Event()
    server.answer = lambda request: (released.wait(), graded(request))[1]
    score = judge([RUN], timeout_seconds=0.05, retries=1)["r"][0]
    released.set()
    assert score.try_again and "timed out" in score.reason


def test_a_server_that_is_down_gives_nulls(judge):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        scores = judge(MANY, base_url=f"http://127.0.0.1:{never_listening.getsockname()[1]}/v1")
    firsts = [scores[run.id][0] for run in MANY]
    assert all(score.try_again and "cannot be reached" in score.reason for score in firsts)


@pytest.mark.parametrize(("status", "calls"), [(503, 12), (429, 12), (401, 1)])
def test_a_server_that_answers_nobody_is_soon_left_alone(server, judge, status, calls):
    server.answer = lambda request: refusal(status)
    assert [own[0].try_again for own in judge(MANY, concurrency=1).values()] == [True] * len(MANY)
    assert len(server.requests) == calls


def test_questions_that_always_fail_do_not_stop_the_others(server, judge):
    server.answer = lambda request: refusal(500) if "3" in request.question else graded(request)
    scores = judge(MANY[:30], concurrency=1)
    assert {key for key, own in scores.items() if own[0].value is None} == {"r3", "r13", "r23"}


def test_refused_parameters_are_dropped_and_stay_dropped(server, judge):
    def strict(request):
        if "max_tokens" in request.body:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        for name in ("temperature", "response_format"):
            if name in request.body:
                return refusal(400, f"This model does not support {name}.")
        return graded(request)

    server.answer = strict
    assert [own[0].scaled for own in judge(MANY[:3], concurrency=1).values()] == [0.75] * 3
    assert len(server.requests) == 4 + 3
    assert server.requests[3].body["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize(("tokens_read", "noticed"), [(4096, True), (1500, True), (5300, False)])
def test_a_prompt_that_the_server_cut_silently_gives_no_score(server, judge, tokens_read, noticed):
    server.answer = lambda request: graded(request, prompt_tokens=tokens_read)
    score = judge([make_run("r", [shell_step("cat log", "an error " * 2000)])])["r"][0]
    assert (score.value is None) == ("context_tokens" in score.reason) == noticed


def test_a_key_or_escape_in_the_servers_words_is_not_repeated(server, judge, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "plainword")
    server.answer = lambda request: refusal(401, "wrong key plainword \x1b[2J")
    reason = judge([RUN], api_key_env="TEAM_KEY")["r"][0].reason
    assert "wrong key" in reason and "plainword" not in reason and "\x1b" not in reason
