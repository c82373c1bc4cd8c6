import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.instructions.author import authors_actions
from rl_reward_pipeline.sources.instructions.executor import executors_actions
from rl_reward_pipeline.sources.instructions.files import SIZE_LIMIT, read_instruction_file
from rl_reward_pipeline.sources.instructions.findings import compare_views

PIECES = [
    *("```", "````", "```bash", "```python", "```markdown", "   ```sql", "~~~", r"\`\`\`bash"),
    *("<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "<<<< SEARCH", ">>>> REPLACE", "<<<<"),
    *("# T", "## Step 1: x", "### Task 2", "## Rollback", "**Step 3**", "---", "<!--", "-->", "#"),
    *("File: `/a.py`", "Create `b.sh`", "Find:", "Replace with:", "cat > a << E", "E", '"""', ""),
]
lines = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30)
commands = st.lists(
    st.text("abc #-=<>", min_size=1, max_size=12).map("echo {}.".format), max_size=6
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(lines)
@example([">>>>>>> REPLACE", "```", "```"])
def test_any_text_gives_actions_that_point_at_their_blocks(lines):
    text = "\n".join(["```bash", "echo first", "```", *lines])
    meant, run = authors_actions(text), executors_actions(text)
    assert all("echo first" in [action.body for action in view] for view in (meant, run))
    compare_views(meant, run)
    starts = [action.line for action in meant if action.kind != "prose"]
    assert starts == sorted(set(starts))
    for line in starts + [action.line for action in run]:
        assert any(mark in text.split("\n")[line - 1] for mark in ("`", "~~~", "SEARCH"))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(commands)
def test_both_views_give_back_the_commands_of_a_clean_document(commands):
    text = "".join(f"## Step {n}\n\n```bash\n{one}\n```\n\n" for n, one in enumerate(commands))
    assert [action.body for action in authors_actions(text)] == commands
    assert [action.body for action in executors_actions(text)] == commands


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"x" * (SIZE_LIMIT + 1), "over the limit of 4 MB"), ("é".encode("utf-16"), "not UTF-8")],
    ids=["large", "utf-16"],
)
def test_an_unreadable_file_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "task.md").write_bytes(content)
    with pytest.raises(DataError, match=f"task.md is {cause}"):
        read_instruction_file(tmp_path / "task.md", "task.md")


def test_credentials_are_masked(tmp_path):
    (tmp_path / "task.md").write_text("```bash\nPGPASSWORD=hunter2hunter2 psql\n```\n")
    run = read_instruction_file(tmp_path / "task.md", "task.md")
    assert "psql" in run.steps[0].action
    assert "hunter2" not in repr(run)


def test_findings_are_capped(tmp_path):
    (tmp_path / "task.md").write_text("## Step 1\n" * 60)
    findings = read_instruction_file(tmp_path / "task.md", "task.md").findings
    assert findings[50:] == ("And 10 more differences.",)
