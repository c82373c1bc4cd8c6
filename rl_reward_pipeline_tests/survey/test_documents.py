import json
import shutil
from dataclasses import replace
from textwrap import dedent

import pytest
from markdown_it import MarkdownIt

from rl_reward_pipeline.survey.documents.writer import MATRIX, REPORT, ROADMAP
from rl_reward_pipeline.survey.findings import Analysis
from rl_reward_pipeline_tests.repositories import (
    METHODS,
    PLAIN,
    RND,
    STEP_REWARDS,
    commit,
    documents_of,
    survey_of,
    write_files,
)


def row(documents, title):
    line = next(line for line in documents[MATRIX].splitlines() if line.startswith(f"| {title}"))
    return [cell.split(" (")[0] for cell in line.strip("| ").split(" | ")[1:]]


def test_a_new_commit_changes_the_matrix_and_an_unchanged_one_does_no_work(tmp_path):
    commit(tmp_path / "lib", {"a.py": PLAIN})
    survey = survey_of(tmp_path, "lib")
    assert row(documents_of(survey), "Exploration") == ["no"]
    written = {path: path.stat().st_mtime_ns for path in survey.folder.rglob("*.json")}
    survey.refresh()
    assert survey.progress.lines == ["Analysing lib."]
    assert written == {path: path.stat().st_mtime_ns for path in survey.folder.rglob("*.json")}
    commit(tmp_path / "lib", {"rnd.py": RND})
    assert row(documents_of(survey), "Exploration") == ["yes"]


def test_a_broken_repository_leaves_a_report_and_a_lost_one_its_last_analysis(tmp_path):
    commit(tmp_path / "lib", METHODS)
    survey = survey_of(tmp_path, "absent", "lib")
    assert row(documents_of(survey), "Exploration") == ["not read", "yes"]
    shutil.move(tmp_path / "lib", tmp_path / "away")
    documents = documents_of(survey)
    assert row(documents, "Exploration") == ["not read", "yes"]
    assert all("lib.md) (stale)" in documents[name] for name in (MATRIX, ROADMAP, REPORT))
    shutil.move(tmp_path / "away", tmp_path / "lib")
    assert "(stale)" not in documents_of(survey)[MATRIX]


@pytest.mark.parametrize("repository", ["lib", "absent"])
def test_the_documents_have_every_section_whatever_was_found(tmp_path, repository):
    commit(tmp_path / "lib", METHODS)
    documents = documents_of(survey_of(tmp_path, repository))
    for section in ("Minimum viable", "Recommended integration order", "Estimated effort", "Risk"):
        assert f"\n## {section}" in documents[ROADMAP]
    for section in ("Top 3", "Specific code to adapt", "Recommended Phase 1", "Risks and mitig"):
        assert f"\n## {section}" in documents[REPORT]
    assert documents[REPORT].count("Not checked: no surveyed repository") == 5
    assert ("lib.md#stepspy-line-2) `compute_step_rewards`" in documents[ROADMAP]) == (
        repository == "lib"
    )


def test_a_repositorys_text_stays_text(tmp_path):
    names = ["<img src=x>|[a](b)`.py", "a|b\n# c.py", "**bold**\x1b[31m.py"]
    commit(tmp_path / "lib", dict(zip(names, [RND, STEP_REWARDS, "def ("], strict=True)))
    documents = documents_of(survey_of(tmp_path, "lib"))
    page = MarkdownIt().enable("table").render("\n".join(documents.values()))
    assert "&lt;img src=x&gt;|[a](b)`.py:4" in page and "a|b # c.py:2" in page
    assert not any(markup in page for markup in ("<img", 'href="b"', "<strong>bold", "\x1b"))


def test_a_dead_citation_is_caught(tmp_path):
    commit(tmp_path / "lib", {"rnd.py": RND})
    survey = survey_of(tmp_path, "lib")
    analysis = survey.refresh()[0].analysis
    checked, dead = survey.check_citations()
    assert checked and not dead
    elsewhere = replace(analysis.checkout, commit=commit(tmp_path / "lib", {"rnd.py": f"\n{RND}"}))
    survey.states["lib"].save(replace(analysis, checkout=elsewhere))
    assert "lib: rnd.py:4 has no RND" in survey.check_citations()[1]


def test_damaged_state_is_made_again_and_a_dropped_repository_loses_its_page(tmp_path):
    for name in "ab":
        write_files(tmp_path / name, {"rnd.py": RND})
    documents_of(survey := survey_of(tmp_path, "a", "b"))
    (survey.states["a"].folder / "analysis.json").write_text("{")
    documents_of(survey := survey_of(tmp_path, "a"))
    assert survey.states["a"].load(Analysis)
    pages = survey.folder.parent / "out" / "repositories"
    assert sorted(path.name for path in pages.iterdir()) == ["a.html", "a.md"]


def test_conflicts_that_format_1_stored_are_shown_while_the_repository_is_away(tmp_path):
    commit(tmp_path / "lib", {"rnd.py": RND, "setup.cfg": "[options]\npython_requires = <3.9\n"})
    survey = survey_of(tmp_path, tmp_path / "lib")
    survey.refresh()
    (stored,) = survey.folder.rglob("dependencies.json")
    said = "python: it needs 3.8 (setup.cfg:2), and you have 3.12"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"conflicts": [said]}))
    (tmp_path / "lib").rename(tmp_path / "away")
    assert said in documents_of(survey)["COMPARISON_MATRIX.md"]


def test_a_method_is_cited_before_a_notebook_that_shows_it(tmp_path):
    cell = {"cell_type": "code", "source": dedent(RND).splitlines(keepends=True)}
    files = {"legacy/rnd.py": RND, "tour.ipynb": json.dumps({"cells": [cell]}, indent=1)}
    (found,) = survey_of(tmp_path, write_files(tmp_path / "lib", files)).refresh()
    assert found.analysis.features["Exploration incentives"].evidence[0].file == "legacy/rnd.py"
