import shutil
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from rl_reward_pipeline.core.metrics import Estimate
from rl_reward_pipeline.evaluation.results import Coverage, Evaluation, NoveltyResult, ScorerResult
from rl_reward_pipeline.pipeline.survey import measurements_of, write_report
from rl_reward_pipeline.survey.documents.writer import MATRIX, REPORT, ROADMAP
from rl_reward_pipeline.survey.findings import Analysis
from rl_reward_pipeline_tests.repositories import (
    PLAIN,
    RND,
    STEP_REWARDS,
    commit,
    survey_of,
    write_files,
)

IMPLICIT = "def implicit_reward(logp, ref_logp, steps):\n    return logp - ref_logp"
METHODS = {"rnd.py": RND, "steps.py": STEP_REWARDS, "prm.py": IMPLICIT}


def documents_of(survey, evaluation=None):
    survey.refresh()
    return write_report(survey, survey.folder.parent / "out", evaluation, beside_score_report=False)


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
    assert ("`steps.py:2` `compute_step_rewards`" in documents[ROADMAP]) == (repository == "lib")


def evaluation_with(**aurocs):
    def estimate(value):
        return Estimate(value, value - 0.05, value + 0.05, 100, 40)

    coverage = Coverage(1.0, "")
    results = tuple(
        ScorerResult(name, False, 40, "better", estimate(value), *[None] * 4, coverage, None, None)
        for name, value in aurocs.items()
    )
    novelty = (NoveltyResult("rnd", "sql", estimate(0.97), 0.1, coverage, None),)
    measure = "within_task"
    return Evaluation(
        "process",
        "better",
        None,
        "",
        (),
        measure,
        measure,
        40,
        99,
        999,
        40,
        results,
        novelty,
        None,
        (),
    )


def test_measurements_outrank_estimates_and_answer_the_questions(tmp_path):
    commit(tmp_path / "lib", METHODS)
    survey, evaluation = survey_of(tmp_path, "lib"), evaluation_with(process=0.52, implicit_prm=0.8)
    report = documents_of(survey, evaluation)[REPORT]
    assert [each.technique.scorer for each in survey.documents().options()] == [
        "process",
        "rnd",
        "implicit_prm",
    ]
    assert [
        (each.technique.scorer, each.impact, each.basis)
        for each in survey.documents().options(measurements_of(evaluation))
    ] == [
        ("implicit_prm", 3.0, "measured"),
        ("rnd", 2, "estimate"),
        ("process", 0.2, "measured, no gain"),
    ]
    assert "Start with: Implicit process reward model" in report
    assert "**Measured** with `implicit_prm` on 40 tasks: AUROC 0.80 (0.75 to 0.85)" in report
    assert "with AUROC 0.97" in report and "Enable the `judge` scorer" in report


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
