"""Thirty invented instructions, with model-labelled steps in both views."""

import json
from pathlib import Path

import pytest

from rl_reward_pipeline.sources.instructions.executor import executors_actions
from rl_reward_pipeline.sources.instructions.files import read_instruction_file

CASES = Path(__file__).parent / "cases"
EXECUTOR_VIEW = json.loads((CASES / "executor_view.json").read_text())


def kinds_and_targets(steps):
    return [(step.kind, step.target) for step in steps]


def findings(name):
    return read_instruction_file(CASES / f"{name}.md", name).findings


@pytest.mark.parametrize("name", EXECUTOR_VIEW)
def test_the_authors_view(name):
    expected = json.loads((CASES / f"{name}.expected.json").read_text())
    run = read_instruction_file(CASES / f"{name}.md", name)
    assert kinds_and_targets(run.steps) == [(step["kind"], step["target"]) for step in expected]


@pytest.mark.parametrize("name", EXECUTOR_VIEW)
def test_the_executors_view(name):
    expected = [
        ("file_write" if step["type"] == "file" else step["type"], step["target"])
        for step in EXECUTOR_VIEW[name]
    ]
    text = (CASES / f"{name}.md").read_text(encoding="utf-8")
    assert kinds_and_targets(executors_actions(text)) == expected


@pytest.mark.parametrize("name", EXECUTOR_VIEW)
def test_a_file_saved_on_windows_gives_the_same_run(name, tmp_path):
    saved = tmp_path / "saved.md"
    saved.write_bytes(b"\xef\xbb\xbf" + (CASES / f"{name}.md").read_bytes().replace(b"\n", b"\r\n"))
    assert read_instruction_file(saved, name) == read_instruction_file(CASES / f"{name}.md", name)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("02_prose_steps", 'Dropped: "Step 1: Read the three manuals" has nothing'),
        ("10_sr_label_far_above", "Dropped: the executor does not run the edit for /srv/orchard"),
        ("09_sr_fenced_variants", "Unintended: the executor takes the edit for /srv/orchard/conf"),
        ("19_create_script_and_sql_file", "Unintended: the executor takes the file write"),
        ("24_verify_and_rollback", "Unintended: the executor runs the SQL block at line 19."),
        ("15_sr_after_write_and_bash", "Reordered"),
    ],
)
def test_a_gap_between_the_views_is_a_finding(name, start):
    assert findings(name)[0].startswith(start)


@pytest.mark.parametrize(
    "name", ["01_step_headings_basic", "16_sr_body_holds_fence", "20_heredoc_write"]
)
def test_views_that_agree_have_no_findings(name):
    assert findings(name) == ()
