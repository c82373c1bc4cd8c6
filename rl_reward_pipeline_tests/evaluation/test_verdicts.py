from dataclasses import replace

import msgspec
import pytest

from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.evaluation.results import Evaluation
from rl_reward_pipeline.evaluation.separation import within_tasks
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.counts import CountsScorer, CountsSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.evaluation.histories import (
    RuleOfThumb,
    discerning,
    evaluated,
    history,
    shuffled,
    true_labels,
)


def row(evaluation, name):
    return next(one for one in evaluation.scorers if one.name == name)


@pytest.mark.parametrize(
    ("runs", "measure"), [(history(), "within_task"), (history(120, 1), "across_tasks")]
)
def test_a_scorer_that_sees_the_cause_is_better_until_outcomes_are_shuffled(runs, measure):
    found = evaluated(runs, discerning())
    assert (found.verdict, found.measure, found.unbeaten_baselines) == ("better", measure, ())
    assert "a gain of +0.50" in found.summary
    for seed in range(3):
        found = evaluated(shuffled(runs, seed), discerning())
        assert found.verdict == "no_better"
        assert "process" in found.unbeaten_baselines


def test_copying_the_outcome_earns_nothing_with_or_without_labels():
    cheat = RuleOfThumb("cheat", lambda run, step, model: float(bool(run.succeeded)))
    for labels in (None, true_labels(history())):
        found = evaluated(history(), cheat, labels=labels)
        assert (found.verdict, found.scorers[0].auroc.value) == ("no_better", 0.5)


def test_beating_rules_that_are_below_chance_is_not_better():
    runs = [
        replace(run, steps=(shell_step("ls", failed=run.succeeded),)) for run in history(attempts=2)
    ]
    found = evaluated(runs, RuleOfThumb("constant", lambda *_: 0.5))
    assert (found.gain.low, found.verdict) == (0.5, "no_better")


@pytest.mark.parametrize(
    "runs",
    [
        [],
        history(1, 1),
        history(4),
        history(1, 400),
        [run for run in history() if run.succeeded],
        [run for run in history(200, 1) if run.succeeded or run.id == "run1"],
        [run.without_outcome() for run in history()],
        [make_run("empty", [], outcome=1.0)],
    ],
    ids=["none", "one", "few", "one task", "all equal", "one failure", "no outcomes", "no steps"],
)
def test_too_little_data_is_said_and_warns_of_nothing(runs):
    found = evaluated(runs, discerning(), step_mdp=AdvantageSettings())
    assert (found.verdict, found.unbeaten_baselines) == ("too_little_data", ())
    assert msgspec.json.decode(msgspec.json.encode(found), type=Evaluation) == found


def test_a_task_with_many_attempts_counts_once():
    runs = history(1, 200) + [replace(r, id=f"x{r.id}", task_id="x") for r in history(1, 2)]
    values = {run.id: [float(run.succeeded == (run.task_id == "x"))] for run in runs}
    assert within_tasks(group_tasks(runs), values).value == 0.5


def test_labels_decide_where_there_are_enough():
    runs = shuffled(history(), 0)
    found = evaluated(runs, discerning(), labels=true_labels(runs))
    assert (found.verdict, found.measure) == ("better", "matched_on_position")
    assert row(found, "position").matched_auroc.value == 0.5
    few = evaluated(runs, discerning(), labels=true_labels(runs[:8]))
    assert (few.verdict, few.measure) == ("no_better", "within_task")
    assert "labels are too few" in few.notes[0]


def test_calibration_and_drift_on_worked_numbers():
    def rule(run, step, model):
        failing = any("guess" in step.action for step in run.steps)
        return (0.2 if failing else 0.9) - (0.1 if model.data else 0)

    found = evaluated(history(), RuleOfThumb("x", rule), previous=ScorerModel(b"old")).scorers[0]
    assert [one.success_rate for one in found.calibration.bins] == [0, 1]
    assert found.calibration.error == pytest.approx(0.15)
    assert (found.drift.mean_change, found.drift.rank_correlation) == pytest.approx((0.1, 1))


def test_a_slow_scorer_is_asked_about_a_small_sample_of_telling_tasks():
    easy = [make_run(f"easy{n}", [shell_step("ls")] * 3, outcome=1.0) for n in range(50)]
    judge = discerning("judge")
    found = evaluated(history() + easy, discerning(), judge, max_slow_steps=144)
    assert len({run.id for run in judge.asked}) == 48
    assert (row(found, "judge").tasks, row(found, "judge").verdict) == (12, "better")
    assert "judge was measured on 12 tasks" in found.notes[0]


def test_a_scorer_that_fails_has_no_figures_and_stops_no_other():
    found = evaluated(history(), discerning(), RuleOfThumb("judge", lambda *_: None))
    judge = row(found, "judge")
    assert (judge.auroc, judge.verdict) == (None, "too_little_data")
    assert (judge.coverage.share, judge.coverage.commonest_gap) == (0, "the server is down")
    assert (found.verdict, found.complete) == ("better", False)


def test_novelty_is_tested_on_a_withheld_kind_and_gets_no_verdict():
    rare = [make_run(f"rare{n}", [shell_step("kubectl get pods")]) for n in range(6)]
    counts = CountsScorer(CountsSettings(), ScorerServices())
    found = evaluated(history() + rare, discerning(), counts)
    (novelty,) = found.novelty
    assert (novelty.withheld_kind, novelty.auroc.value) == ("bash kubectl", 1.0)
    assert "counts" not in [one.name for one in found.scorers]
