import pytest

from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.moves import moves_of
from rl_reward_pipeline_tests.builders import make_run


def move(name, arguments):
    return moves_of(make_run("a", [Step(calls=(ToolCall(name, arguments, "ok"),))]))[0]


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ("Error: no seats", True),
        ("cut: option requires an argument -- 'd'", True),
        ("KeyError: 'name'", True),
        ("<returncode>2</returncode>", True),
        ("错误: 文件不存在", True),
        ("<returncode>0</returncode>", False),
        ("12 passed, 0 failed", False),
        ('{"error": null, "rows": 3}', False),
        ("[File: a.py]\nraise Invalid('cannot parse')\n" + "x = 1\n" * 400, False),
    ],
)
def test_an_error_is_told_from_a_mention_of_one(result, error):
    assert cues.is_error(result) is error


@pytest.mark.parametrize(
    ("name", "arguments", "writes"),
    [
        ("cancelOrder", "{}", True),
        ("get_book", "{}", False),
        ("bash", '{"command": "cd src && rm old.py"}', True),
        ("bash", '{"command": "find . -name x | xargs rm"}', True),
        ("bash", '{"command": "sort a >> out/b.txt"}', True),
        ("bash", '{"command": "grep rm notes 2>/dev/null"}', False),
        ("bash", "touch not-json", True),
        ("sql", '{"query": "UPDATE t SET a = 1"}', True),
        ("sql", '{"query": "SELECT a FROM t WHERE b > 1.5"}', False),
        ("str_replace_editor", '{"command": "view", "path": "a.py"}', False),
        ("str_replace_editor", '{"command": "create", "path": "a.py"}', True),
    ],
)
def test_a_change_is_told_from_a_look_up(name, arguments, writes):
    assert move(name, arguments).writes is writes


def test_the_order_and_spacing_of_arguments_make_no_new_call():
    assert move("f", '{"a": 1, "b": [2]}').key == move("f", '{"b":[2],"a":1}').key
    assert move("f", '{"a": 1, "b": [2]}').key != move("f", '{"a": 2, "b": [1]}').key
