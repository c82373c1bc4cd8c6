"""Errors that differ only in their particulars are one kind."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rl_reward_pipeline.reports.failure_kinds import WeakStep, failure_kinds, generalised

from rl_reward_pipeline.core.facts.failure import announces_error
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import ToolCall
from rl_reward_pipeline.reports.step_text import arguments_of, error_line
from rl_reward_pipeline_tests.builders import shell_step


def weak(command, result, *, task="t", reward=0.1, reason="repeats step 3; more", blamed=""):
    run = RunHeader("r", task, date(2026, 1, 1), "finished", 1, "a", "failure", 1, 1, 0, 0, 0, 1)
    step = shell_step(command, result, failed=announces_error(result))
    return WeakStep.of(run, 0, step, reward, reason, blamed)


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        ("Error: no such table: pickd", "Error: no such table: t_2", "Error: no such table: …"),
        ("KeyError: 'name'", 'KeyError: "a b"', "KeyError: …"),
        ("Error (exit 1): /a/b.txt not found", "Error (exit 2): c.md not found", None),
        ("Error: paid 305, not 1,255.", "Error: paid 7, not 9", "Error: paid …, not …"),
        ("requests.exceptions.HTTPError: 503", "urllib.HTTPError: 502", "HTTPError: …"),
        ("错误：订单12不存在", "错误：订单345不存在", None),  # noqa: RUF001
    ],
)
def test_particulars_are_left_out(one, other, kind):
    assert generalised(one) == generalised(other) == (kind or generalised(one))
    assert "…" in generalised(one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Error: timeout", "Error: forbidden"),
        ("Error: no such table: a", "Error: no such column: a"),
        ("can't open it, and won't", "can't close it, and won't"),
    ],
)
def test_different_errors_stay_apart(one, other):
    assert generalised(one) != generalised(other)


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


def test_kinds_come_commonest_first_and_one_offs_are_pooled_by_tool():
    steps = [
        weak("git push", "fatal: rejected"),
        weak("git pull", "Error: offline"),
        *(weak("cat a", f"cat: {n}.txt: not found", task=f"t{n // 2}") for n in range(4)),
    ]
    kinds = failure_kinds(steps, "breaks")
    assert [(kind.tool, kind.symptom, len(kind.steps)) for kind in kinds] == [
        ("bash cat", "cat: …: not found", 4),
        ("bash git", "for various reasons", 2),
    ]
    assert [step.run.task_id for step in kinds[0].examples] == ["t0", "t1"]


def test_a_step_with_no_error_is_known_by_what_speaks_against_it():
    assert weak("ls", "a", blamed="comes early").symptom == "repeats step …"
    assert weak("ls", "a", blamed="comes early", reward=0.8).symptom == "comes early"


def test_arguments_read_as_they_were_written():
    call = ToolCall("edit", '{"text": "a\\nb", "id": 12345678901234567890123, "to": [1]}')
    assert arguments_of(call) == "text: a\nb\nid: 12345678901234567890123\nto: [1]"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text() | st.text("{}[]\"':,\\ud80 \nError(…)", max_size=60))
def test_any_text_gives_a_short_printable_symptom(text):
    step = weak(text, text, reason=text)
    assert len(step.symptom) <= 250
    assert not {"\n", "\x1b"} & set(step.symptom)
    assert arguments_of(ToolCall("tool", text)) == text or text.lstrip().startswith("{")
