"""The many ways in which authors name files and write edits. `~` stands for a fence."""

import pytest

from rl_reward_pipeline.sources.instructions.author import authors_actions

PYTHON = "~python\nLIMIT = 3\n~"
MODULE = '~python\n#!/usr/bin/env python3\n"""Weigh crates."""\n~'
SHELL = "~bash\nls /srv\n~"
EDIT = "<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n>>>>>>> REPLACE"
WRITE, CHANGE, BASH = ("file_write", "/srv/a.py"), ("search_replace", "/srv/a.py"), ("bash", None)


def read(*paragraphs):
    return authors_actions("\n\n".join(["# Title", *paragraphs]).replace("~", "```"))


def steps(*paragraphs):
    return [(action.kind, action.target) for action in read(*paragraphs)]


@pytest.mark.parametrize(
    "label",
    [
        "Create `/srv/a.py`",
        "Create /srv/a.py:",
        "Create: `/srv/a.py`",
        "**Create** `/srv/a.py` with the following content:",
        "Create file: `/srv/a.py`",
        "Create the file `/srv/a.py` with:",
        "Create a new file at `/srv/a.py`:",
        "Create the weighing module at `/srv/a.py`:",
        "Create a script that weighs crates at `/srv/a.py`:",
        "Create `/srv/a.py` which reads `/srv/b.json`:",
        "Create or update `/srv/a.py`:",
        "On the press host, create `/srv/a.py`:",
        "The limit needs a home. Create `/srv/a.py`:",
        "**CREATE FILE: /srv/a.py**",
        "**New File:** `/srv/a.py`",
        "**File to create:** `/srv/a.py`",
        "**File to create:**\n`/srv/a.py`",
        "**File:** `/srv/a.py`",
        "**File**: `/srv/a.py` (NEW)",
        "**File: `/srv/a.py`**",
        "File: /srv/a.py",
        "- **File:** `/srv/a.py`\n- **Purpose:** holds the limit",
        "**File:** `/srv/a.py`\n\nThis module holds the limit that `/srv/b.py` reads.",
        "**File:** `/srv/a.py`\n\nReplace the entire file with:",
        "**File 2:** `/srv/a.py`",
        "**Location:** `/srv/a.py`",
        "**Path:** `/srv/a.py`",
        "**Target file:** `/srv/a.py`",
        "`/srv/a.py`:",
        "**/srv/a.py**",
        "Save this as `/srv/a.py`:",
        "Write the following to `/srv/a.py`:",
        "Replace the contents of `/srv/a.py` with:",
        "1. Create `/srv/a.py`:",
        "Add `/srv/a.py`:",
        "**Create on the press host:** `/srv/a.py`",
        "**Deliverable:** `/srv/a.py`",
        "File: `/srv/a.py`\n\nSave the weights to `/srv/weights.json`.",
        "### Step 4: Create `/srv/a.py` (manual, once)",
        "### `/srv/a.py`",
        "### 1. /srv/a.py",
        "### 2.1 The limit (`/srv/a.py`)",
        "### File 2: `/srv/a.py`",
        "### File: /srv/a.py (new)",
        "### Step 3: Create `/srv/a.py`",
        "### Step 3: Create a.py\n\n**File:** `/srv/a.py`",
        "### 📄 Create `/srv/a.py`",
        "## File: `/srv/a.py`\n\n### Content",
        "Location: `/srv/a.py`\n\nCreate `a.py`:",
    ],
)
def test_a_new_files_label(label):
    assert steps("## Work", label, PYTHON) == [WRITE]


@pytest.mark.parametrize(
    "label",
    [
        "Add to `/srv/a.py`:",
        "Append to `/srv/a.py`",
        "In `/srv/a.py`, add:",
        "Edit `/srv/a.py`:",
        "Update `/srv/a.py` to use the limit:",
        "**Modify:** `/srv/a.py`",
        "**File to modify:** `/srv/a.py`",
        "**File:** `/srv/a.py` (line 40)",
        "**File:** `/srv/a.py`\n\nAdd this after the imports:",
        "**File:** `/srv/a.py`\n\n**Location:** after the imports, around line 20",
        "**File:** `/srv/a.py`\n\n**Replace the `weigh` function with:**",
        "### Step 1: Update the limit\n\n**File:** `/srv/a.py`",
        "### Step 1: Add a limit to the scales\n\n**File:** `/srv/a.py`",
        "Create a helper function in `/srv/a.py`:",
    ],
)
def test_a_fragment_is_not_a_new_file(label):
    assert steps("## Work", label, PYTHON) == [("code", "/srv/a.py")]


@pytest.mark.parametrize(
    "comment", ["# /srv/a.py", "# File: /srv/a.py", "#!/usr/bin/env python3\n# /srv/a.py"]
)
def test_a_path_in_the_first_comment(comment):
    assert steps(f"~python\n{comment}\nLIMIT = 3\n~") == [WRITE]


@pytest.mark.parametrize(
    ("path", "fence"),
    [
        ("/etc/systemd/system/press.service", "~ini\n[Unit]\n~"),
        ("/etc/sudoers.d/press", "~\npress ALL=(ALL) ALL\n~"),
        ("/srv/Dockerfile", "~dockerfile\nFROM scratch\n~"),
        ("/srv/conf/.env", "~bash\nSPEED=2\n~"),
        ("/srv/tools/press", "~bash\n#!/bin/sh\necho on\n~"),
        ("/srv/app/[id]/page.tsx", "~typescript\nexport default 1\n~"),
        ("/srv/app/(tabs)/index.tsx", "~tsx\nexport default 1\n~"),
        ("roles/press/templates/unit.j2", "~jinja2\n{{ name }}\n~"),
        ("requirements.txt", "~text\nrich\n~"),
    ],
)
def test_files_of_any_language(path, fence):
    assert steps(f"Create `{path}`:", fence) == [("file_write", path)]


@pytest.mark.parametrize(
    "lead_in",
    [
        "Create `/srv/reports/`:",
        "Create `/srv/reports`:",
        "Create a backup of `/srv/a.sh`:",
        "Create `/srv/a.py` from the notes, then check it:",
        "**File:** `/srv/a.sh`\n\nRun it:",
        "**Location:** `/srv/press`",
        "### Step 1: Run `/srv/a.sh`",
        "Create `/srv/a.sh` from the notes.\n\n### Usage",
        "**Log file:** `/srv/press.txt`",
    ],
)
def test_a_command_after_a_path_is_still_a_command(lead_in):
    assert steps(lead_in, SHELL) == [BASH]


def test_a_label_is_used_up_by_its_fence():
    assert steps("Create `/srv/a.sh`", SHELL, SHELL) == [("file_write", "/srv/a.sh"), BASH]


def test_a_label_waits_for_a_fence_in_its_language():
    assert steps("Create `/srv/a.py`", SHELL, PYTHON) == [BASH, WRITE]


def test_a_file_announced_earlier_takes_the_module_that_follows():
    assert steps("## Files to Create", "- `/srv/a.py`", "## Implementation", MODULE) == [WRITE]


def test_a_later_test_script_does_not_write_the_file_again():
    summary = "## Files to Create", "- `/srv/a.py`", "## Sample code", MODULE
    assert steps("## Create a.py", "File: `/srv/a.py`", PYTHON, *summary) == [WRITE]


def test_a_command_about_the_labelled_file_is_not_its_content():
    assert steps("Create `/srv/a.txt`:", "~bash\npip freeze > /srv/a.txt\n~") == [BASH]


def test_code_quoted_under_a_problem_is_not_written():
    assert steps("## Root Cause", "**File:** `/srv/a.py`", PYTHON) == []


@pytest.mark.parametrize(
    "above",
    [
        "File: `/srv/a.py`",
        "File: `/srv/a.py:120`",
        "Modify: `/srv/a.py`",
        "Edit `/srv/a.py`:",
        "In `/srv/a.py`:",
        "Apply this change to `/srv/a.py`:",
        "### Edit 1: `/srv/a.py`",
        "## Target File\n\n`/srv/a.py`\n\n## Changes",
        "## Files to Modify\n\n- `/srv/a.py`\n\n## Changes",
        "File: `/srv/b.py`\n\nFile: `/srv/a.py`",
        "File: `/srv/a.py`\n\nIn `weigh()`, raise the limit:",
        "File: `/srv/a.py`\n\nUpdate `limits.yaml` loading:",
        "File: `/srv/a.py`\n\nAdd the helper that lives in `/srv/b.py`:",
        "File: `/srv/a.py`\n\n### Step 2: Update a.py",
        "File: `/srv/a.py`\n\n### Step 2: Take the limit from `/srv/b.py`",
        "File: `/srv/a.py`\n\n### Step 2\n\nSave the weights to `/srv/weights.json`.",
        "File: `/srv/a.py`\n\n### Step 2: Read limits.yaml at start",
        "File: `/srv/a.py`\n\n### Step 2\n\nAdd a call to the helper in `/srv/b.py` after it.",
        "File: `/srv/a.py`\n\n## References\n\n- `/srv/notes.md`\n\n## Changes",
        "File: `/srv/a.py`\n\n### Step 2\n\nAdd the `/api/v1.2/weigh` route:",
    ],
)
def test_an_edits_target(above):
    assert [step for step in steps(above, EDIT) if step[0] != "prose"] == [CHANGE]


@pytest.mark.parametrize(
    "edit",
    [
        "<<<< SEARCH\nA = 1\n====\nA = 2\n>>>> REPLACE",
        "<<<< SEARCH\nA = 1\n>>>> REPLACE\nA = 2\n<<<<",
        "<<<<<<< SEARCH  \nA = 1\n=======\nA = 2\n>>>>>>>",
        "~\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n~",
        "1. Do this:\n   ~\n   " + EDIT.replace("\n", "\n   ") + "\n   ~",
        "**SEARCH:**\n~python\nA = 1\n~\n**REPLACE:**\n~python\nA = 2\n~",
        "Find:\n~python\nA = 1\n~\n\nReplace with:\n~python\nA = 2\n~",
        "Replace:\n~python\nA = 1\n~\nWith:\n~python\nA = 2\n~",
        "Line 4 reads:\n~python\nA = 1\n~\nChange to:\n~python\nA = 2\n~",
        "~python\nA = 1\n~\nChange it to:\n~python\nA = 2\n~",
        "**Before:**\n~python\nA = 1\n~\n**After:**\n~python\nA = 2\n~",
        "#### Current code\n~python\nA = 1\n~\n#### New code\n~python\nA = 2\n~",
    ],
)
def test_an_edits_spellings(edit):
    action, command = read("## Work", "File: `/srv/a.py`", edit, "## Check", SHELL)
    assert (action.kind, action.target, action.search, action.body) == (*CHANGE, "A = 1", "A = 2")
    assert command.kind == "bash"


@pytest.mark.parametrize("note", ["/srv/a.py", "# File: /srv/a.py", "File: `/srv/a.py`"])
def test_a_wrapper_may_name_the_file(note):
    assert steps(f"~python\n{note}\n{EDIT}\n~", SHELL) == [CHANGE, BASH]


def test_two_examples_in_a_row_are_no_edit():
    assert steps("File: `/srv/a.py`", EDIT, SHELL, "With a filter:", SHELL) == [CHANGE, BASH, BASH]


def test_stray_closers_after_two_edits_hide_nothing():
    assert steps("File: `/srv/a.py`", f"{EDIT}\n~", f"{EDIT}\n\n~", SHELL) == [CHANGE, CHANGE, BASH]


@pytest.mark.parametrize(
    "body",
    [
        f'HELP = """\nWrite edits so:\n{EDIT}\n"""',
        'PROMPT = """Answer so:\n~json\n{}\n~\n"""',
        'PROMPT = """Answer so:\n~\n## Step 9: no\n~\n"""',
        'PROMPT = """Answer so:\n~json\n{}\n~"""',
        'def f():\n    """Use:\n\n    ~bash\n    f\n    ~\n    """',
    ],
)
def test_a_written_files_body_is_payload(body):
    written, command = read("Create `/srv/a.py`", f"~python\n{body}\n~", SHELL)
    assert (written.target, written.body) == ("/srv/a.py", body.replace("~", "```"))
    assert command.kind == "bash"


def test_a_written_document_may_hold_bare_fences():
    guide = "~markdown\n# Guide\n\n~\npress --slow\n~\n\nCreate `/srv/b.py`\n~python\nB = 1\n~\n~"
    assert steps("Create `/srv/a.md`", guide, SHELL) == [("file_write", "/srv/a.md"), BASH]


def test_a_forgotten_closer_loses_no_later_step():
    assert steps("~sql\nSELECT 1;", SHELL, SHELL) == [("sql", None), BASH, BASH]


def test_escaped_fences_are_read_as_meant():
    assert steps("Create `/srv/a.py`", PYTHON.replace("~", r"\`\`\`")) == [WRITE]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cat > /srv/a.py << 'EOF'\n~\nx\n~\nEOF\nchmod +x /srv/a.py", WRITE),
        ("# The limit\nmkdir -p /srv && cat <<-EOF >/srv/a.py\nx\nEOF", WRITE),
        ("sudo tee /srv/a.py > /dev/null << EOF\nx\nEOF", WRITE),
        ('cat << "EOF" | sudo tee /srv/a.py\nx\nEOF', WRITE),
        ("cat >> /srv/a.py << EOF\nx\nEOF", BASH),
        ("cat > /srv/a.py << EOF\nx\nEOF\npython3 /srv/a.py", BASH),
        ("cat > /srv/a.py << EOF\nx\nEOF\ncat > /srv/b.py << EOF\ny\nEOF", BASH),
    ],
)
def test_heredocs(script, expected):
    assert steps(f"~bash\n{script}\n~") == [expected]


@pytest.mark.parametrize(
    ("heading", "is_work"),
    [
        ("## Rollback Plan", False),
        ("## 6. Rollback (if needed)", False),
        ("## Manual Steps (needs sudo)", False),
        ("## Deployment (manual)", False),
        ("**Rollback:**", False),
        ("## Manual Verification", True),
        ("## Step 2: Add rollback support", True),
        ("## Step 2: Revert the last price change", True),
        ("## Step 2: Context window limit", True),
        ("## Context Builder", True),
    ],
)
def test_work_that_is_set_aside(heading, is_work):
    assert steps(heading, SHELL) == ([BASH] if is_work else [])


def test_bold_lines_and_underlined_headings_are_steps():
    assert (
        steps("**Step 1: Think**", "Hard.", "Step 2: Ask\n---", "Twice.") == [("prose", None)] * 2
    )


def test_a_commented_out_step_is_none():
    assert steps("<!--", SHELL, "-->", PYTHON.replace("python", "sql")) == [("sql", None)]


def test_a_research_brief_has_its_twelve_steps(shared):
    actions = authors_actions((shared / "spec" / "brief.md").read_text(encoding="utf-8"))
    assert [action.kind for action in actions] == ["bash"] + ["prose"] * 11
    assert [number for number, one in enumerate(actions, 1) if one.target] == [7, 10, 11, 12]
