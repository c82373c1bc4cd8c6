from dataclasses import replace

from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.fake_server import completion, scores_text
from rl_reward_pipeline_tests.upstream import recorded, sound_cases


def replay(given, server, judge):
    """Each attempt's score, with the judge answering from the recorded script."""
    script = [r if isinstance(r, str) else scores_text(r) for r in given["judge_replies"]]
    server.answer = lambda request: completion(script[min(len(server.requests), len(script)) - 1])
    runs = [
        replace(make_run(str(n), [Step(text=text) for text in log], task_id="t"), context=())
        for n, log in enumerate(given["trajectories"])
    ]
    return [own[0].scaled for own in judge(runs, mode="rank").values()]


def actions(entries):
    return [entry["action"] for entry in entries]


@sound_cases("art_ruler_protocol")
def test_the_protocol_is_rulers(given, expected, server, judge):
    scores = replay(given, server, judge)
    assert scores == expected.get("scores", [None] * len(given["trajectories"]))
    assert len(server.requests) == expected["judge_calls"]
    for request in server.requests:
        assert actions(request.log["shared_start"]) == expected["shared_context"]
        assert [actions(each["steps"]) for each in request.log["attempts"]] == expected["sent"]


def test_scores_out_of_range_are_refused_where_ruler_accepts_them(server, judge):
    given = recorded("art_ruler_protocol")["score_out_of_range"]["input"]
    assert replay(given, server, judge) == [None, None]


def test_identical_attempts_are_not_shortened_to_nothing(server, judge):
    """https://github.com/OpenPipe/ART/pull/454"""
    twins = [make_run(name, [shell_step("make test")], task_id="t") for name in "abc"]
    scores = judge(twins, mode="rank")
    (attempt,) = server.requests[0].log["attempts"]
    assert "make test" in attempt["steps"][-1]["action"]
    assert [own[0].scaled for own in scores.values()] == [0.75] * 3
    assert "no other to compare" in scores["a"][0].reason


def test_a_huge_shared_start_leaves_room_for_what_differs(server, judge):
    runs = [make_run(n, [shell_step(f"try {n}")], task_id="t", prompt="p " * 99_999) for n in "ab"]
    assert "characters left out" in judge(runs, mode="rank")["a"][0].reason
    assert "try a" in server.requests[0].question and "try b" in server.requests[0].question


def test_many_attempts_are_ranked_in_even_groups_without_their_outcomes(server, judge):
    runs = [make_run(str(n), [Step(text=f"do {n}")], task_id="t", outcome=0) for n in range(9)]
    judge(runs, mode="rank")
    assert sorted(len(request.ids) for request in server.requests) == [4, 5]
    assert not any("failure" in request.question for request in server.requests)
