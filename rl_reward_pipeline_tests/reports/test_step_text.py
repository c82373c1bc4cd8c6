"""Errors grouped by what they say, and a step's text as the page shows it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.trajectory import ToolCall
from rl_reward_pipeline.reports.error_groups import gist
from rl_reward_pipeline.reports.step_text import arguments_of, as_shown, clip, error_line
from rl_reward_pipeline_tests.builders import shell_step

MISSING = "No such file or directory"


@pytest.mark.parametrize(
    ("one", "other", "said"),
    [
        (f"cp: cannot stat 'a': {MISSING}", f"Error (exit 1): cat: notes: {MISSING}", MISSING),
        (f"FileNotFoundError: [Errno 2] {MISSING}: 'a'", f"bash: line 1: x.sh: {MISSING}", MISSING),
        ("Error: no such table: pickd", "Error: no such table: t_2", "No such table"),
        ("KeyError: 'name'", 'KeyError: "a b"', "KeyError"),
        ("Error (exit 1): /a/b.txt not found", "Error (exit 2): c.md not found", "Not found"),
        ("Error: paid 305, not 1,255.", "Error: paid 7, not 9", "Paid …, not"),
        ("requests.exceptions.HTTPError: 503", "urllib.HTTPError: 502", "HTTPError"),
        ("错误：订单12不存在", "错误：订单345不存在", "错误：订单…不存在"),  # noqa: RUF001
    ],
)
def test_the_tool_and_the_particulars_are_left_out(one, other, said):
    assert gist(one) == gist(other) == said


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Error: timeout", "Error: forbidden"),
        ("Error: no such table: a", "Error: no such column: a"),
        ("can't open it, and won't", "can't close it, and won't"),
    ],
)
def test_different_errors_stay_apart(one, other):
    assert gist(one) != gist(other)


@pytest.mark.parametrize(
    ("result", "line"),
    [
        ("Traceback (most recent call last):\n  File x\nValueError: no", "ValueError: no"),
        ("copying\ncp: cannot stat 'a'\ndone", "cp: cannot stat 'a'"),
        ('{"error": "user not found", "code": 4}', "user not found"),
        ("3 files copied", None),
    ],
)
def test_the_telling_line_of_a_result_is_found(result, line):
    assert error_line(shell_step("run", result, failed=line is not None)) == line


def test_arguments_read_as_they_were_written():
    call = ToolCall("edit", '{"text": "a\\nb", "id": 12345678901234567890123, "to": [1]}')
    assert arguments_of(call) == "text: a\nb\nid: 12345678901234567890123\nto: [1]"


@given(st.text() | st.text("{}[]\"':,\\ud80 \nError(…)", max_size=60))
def test_any_text_gives_a_short_printable_gist_and_can_be_sought_as_evidence(text):
    assert 0 < len(gist(text)) <= 250
    assert not {"\n", "\x1b"} & set(gist(text))
    assert arguments_of(ToolCall("tool", text)) == text or text.lstrip().startswith("{")
    assert (as_shown(text, "Error: ud80") or "") in "Error: ud80"


@pytest.mark.parametrize(
    ("fields", "marked"),
    [
        ({"command": 'grep "a b" c\nls'}, 'grep "a b" c\nls'),
        ({"city": "Zürich", "seats": 2}, "city: Zürich\nseats: 2"),
    ],
)
def test_evidence_that_quotes_json_is_found_in_the_arguments_as_shown(fields, marked):
    call = ToolCall("tool", json.dumps(fields))
    assert as_shown(call.arguments, arguments_of(call)) == marked
    assert as_shown('{"command": "rm other"}', arguments_of(call)) is None


def test_clipping_keeps_the_evidence():
    clipped = clip(f"{'a' * 5000} the proof {'b' * 5000}", 300, keep="the proof")
    assert "a the proof b" in clipped
    assert clipped.count("characters left out") == 2
