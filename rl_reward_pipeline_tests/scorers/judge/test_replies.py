import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.llm.completions import read_completion
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.scorers.judge.replies import read_grades
from rl_reward_pipeline_tests.llm.fake_server import scores_text

ANSWER, DRAFT = scores_text([("1", 0.25)]), scores_text([("1", 0.9)])


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{ANSWER}\n```",
        f"Here you are {{as asked}}:\n{ANSWER}\nAnything else?",
        f"<think>Perhaps {DRAFT}</think>\n{ANSWER}",
        f"Perhaps {DRAFT}</think>\n{ANSWER}",
        '[{"id": 1, "score": "0.25"}]',
        '{"note": "x", "scores": [{"id": "1", "explanation": null, "score": 0.25}]}',
        '{"scores": [{"id": "1", "explanation": "it printed </think>", "score": 0.25}]}',
    ],
)
def test_the_answer_is_found_however_the_server_wraps_it(reply):
    assert read_grades(reply, ["1"])["1"].score == 0.25


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {DRAFT}, or",
        '{"scores": [{"id": "1", "score": true}]}',
        '{"scores": [{"id": "1", "score": null}]}',
        '{"scores": [{"id": "1", "score": 1e999}]}',
        '{"scores": [{"id": "1", "score": -0.01}]}',
        '{"scores":' + "[" * 100_000,
        ANSWER + " " * 200_000,
    ],
    ids=range(7),
)
def test_what_is_no_score_is_refused(reply):
    with pytest.raises(NoAnswerError):
        read_grades(reply, ["1"])


fragments = st.sampled_from(
    [*'{}[],:"', '{"scores":', '[{"id":"1",', '"score":', "0.5", "9" * 400, "}]}", '"\\ud800"']
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(ANSWER)), st.integers(0, 12), st.lists(fragments | st.text(max_size=3)))
@example(0, 0, [])
def test_a_damaged_reply_gives_a_valid_grade_or_our_own_error(start, length, inserted):
    reply = ANSWER[:start] + "".join(inserted) + ANSWER[start + length :]
    try:
        grade = read_grades(reply, ["1"])["1"]
    except NoAnswerError:
        assert reply != ANSWER
    else:
        assert 0 <= grade.score <= 1
        assert grade.score == 0.25 or '"score": 0.25}' not in reply
        assert grade.explanation.encode().decode() == grade.explanation  # fit to store
    with pytest.raises(NoAnswerError):
        read_completion(reply.encode()).finished_text()
