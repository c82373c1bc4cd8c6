"""One ranking, in the order of its own column, that follows what was measured."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.metrics import Estimate
from rl_reward_pipeline.survey.documents.writer import REPORT, ROADMAP, SurveyDocuments
from rl_reward_pipeline.survey.measurements import History, Measured, Measurements
from rl_reward_pipeline_tests.repositories import METHODS, survey_of, write_files

PURPOSES = {"at_grpo": "credit", "gae": "credit", "rnd": "novelty", "position": "baseline"}
SCORERS = ["hindsight", "process", "implicit_prm", "judge", "plugged_in", *PURPOSES]


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Gives the documents on one repository, under these AUROCs."""
    root = tmp_path_factory.mktemp("ranking")
    survey = survey_of(root, write_files(root / "lib", METHODS))
    findings = survey.refresh()

    def under(**aurocs):
        scorers = tuple(
            Measured(
                name, PURPOSES.get(name, "step rewards"), Estimate(v, v - 0.05, v + 0.05, 9, 40)
            )
            for name, v in aurocs.items()
        )
        measured = Measurements(scorers, "", "telling", False, 40, 40, "sql") if aurocs else None
        return SurveyDocuments(findings, survey.rulebook, survey.settings, History(measured))

    return under


def tables(text, column):
    """The rows, as dicts, of each table that has this column."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        head, _, *rows = ([cell.strip() for cell in row.split("|")] for row in table.splitlines())
        if column in head:
            yield [dict(zip(head, row, strict=True)) for row in rows]


@settings(max_examples=12)
@given(aurocs=st.dictionaries(st.sampled_from(SCORERS), st.floats(0.3, 0.9)))
def test_every_ranking_is_in_the_order_of_its_own_column(documents, aurocs):
    written = documents(**aurocs)
    report, roadmap = written.report()[REPORT], written.roadmap()[ROADMAP]
    (top,), (whole,) = tables(report, "Rank"), tables(roadmap, "Rank")
    assert top == whole[:3] and len(top) == 3
    shown = [float(row["Impact per day"]) for row in whole]
    assert shown == sorted(shown, reverse=True)
    assert shown == [round(int(row["Impact (of 5)"]) / int(row["Days"]), 1) for row in whole]
    for table in tables(report, "AUROC"):
        figures = [float(row["AUROC"].split()[0]) for row in table]
        assert figures == sorted(figures, reverse=True)


@pytest.mark.parametrize(("auroc", "change"), [(0.52, 0), (0.59, 2), (0.9, 2), (0.48, -3)])
def test_only_a_result_of_no_gain_lowers_an_impact(documents, auroc, change):
    def impact(plan):
        return next(each.impact for each in plan.ranking if each.technique.scorer == "process")

    assert impact(documents(process=auroc).plan) - impact(documents().plan) == change


@pytest.mark.parametrize(
    ("aurocs", "title"),
    [
        ({"hindsight": 0.65, "process": 0.59, "rnd": 0.97, "gae": 0.8}, "Hindsight step rewards"),
        ({"hindsight": 0.6, "process": 0.7}, "A reward for each tool call"),
        ({"hindsight": 0.6, "implicit_prm": 0.8}, "Implicit process reward model"),
        ({"hindsight": 0.6, "plugged_in": 0.8}, "Your scorer plugged_in"),
        ({"hindsight": 0.4, "process": 0.4}, "Implicit process reward model"),
        ({}, "A reward for each tool call"),
    ],
)
def test_the_report_starts_with_the_step_reward_that_measured_best(documents, aurocs, title):
    written = documents(**aurocs)
    opening = written.report()[REPORT].partition("## Top 3")[0]
    assert f"**Start with: {title}**" in opening
    assert all(part in opening for part in ("**Why.", "**What it costs.", "**What could go wrong."))
    assert ("has more impact per day" in opening) == (
        written.plan.ranking[0].technique.title != title
    )


def test_phase_one_adds_only_what_was_measured_to_help_another_target(documents):
    def phase_one(**aurocs):
        return [each.technique.scorer for each in documents(**aurocs).plan.phase_one]

    assert phase_one(hindsight=0.65, process=0.6) == ["hindsight"]
    assert phase_one(hindsight=0.65, process=0.6, at_grpo=0.52) == ["hindsight"]
    assert phase_one(hindsight=0.65, process=0.6, at_grpo=0.7) == ["hindsight", "at_grpo"]


def test_a_repositorys_risks_are_said_once_and_are_risks(documents):
    for text in (documents().report()[REPORT], documents().roadmap()[ROADMAP]):
        assert text.count("This checkout has no tests, CI or packaging.") == 1
        assert not re.search(r"\d\.\d days|fit \d", text)
