"""What labels teach, where they must teach nothing, and whom they may not teach."""

from statistics import fmean

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime

from rl_reward_pipeline.api import RewardModel, read_runs
from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.labels import Labels, StepLabel
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.fitting import Table
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.evaluate import evaluate_given
from rl_reward_pipeline_tests.model.domains import AGENTS, conferring, judged

RUNS, CAUSES = conferring(40)
OTHERS, OTHER_CAUSES = conferring(30, "other")


def hits(diagnoses, causes=OTHER_CAUSES):
    return fmean(one.step == own["step_index"] for one, own in zip(diagnoses, causes, strict=True))


def as_labels(dicts, origin="person"):
    return [StepLabel(**one, origin=origin) for one in dicts]


def fitted(labels, records=RUNS):
    return RewardEngine(Config()).fit(read_runs(records), Labels.of(labels), ["labels"])


@pytest.fixture(scope="module")
def taught():
    return RewardModel().fit(RUNS, CAUSES + judged(CAUSES))


def test_causes_teach_which_agent_to_suspect_on_other_tasks(taught):
    assert hits(RewardModel().diagnose(OTHERS)) < 0.5
    assert hits(taught.diagnose(OTHERS)) == 1
    for rows in taught.score(OTHERS):
        assert sum(row.blame for row in rows) == pytest.approx(1)
        (own,) = (row for row in rows if row.agent == "auditor")
        assert "labelled as causes, in its agent" in own.blame_reason


def test_good_and_bad_teach_the_order_of_rewards_and_leave_their_mean(taught):
    after, before = taught.score(OTHERS), RewardModel().fit(RUNS).score(OTHERS)
    worst = [min(rows, key=lambda row: row.reward) for rows in after]
    assert {row.agent for row in worst} == {"auditor"}
    assert all("labelled bad, in its agent" in row.reason for row in worst)
    means = [fmean(r.scores["hindsight"] for rows in own for r in rows) for own in (after, before)]
    assert means[0] == pytest.approx(means[1], abs=0.3)


def test_another_scorer_s_reward_stays_its_own():
    rows = [
        RewardModel(scorer="process").fit(RUNS, labels).score(OTHERS[:1])[0]
        for labels in (None, judged(CAUSES))
    ]
    assert rows[0] == rows[1]


def test_a_saved_model_keeps_the_lessons_and_no_word_of_the_logs(taught, tmp_path):
    taught.save(tmp_path / "model.json")
    assert RewardModel.load(tmp_path / "model.json").score(OTHERS) == taught.score(OTHERS)
    data = taught._engine.model("labels").data.decode()
    assert data and not any(word in data for word in (*AGENTS, "ledger", '"t1"'))


def test_the_lineage_names_what_labels_taught_and_fitting_anew_forgets_it(taught):
    assert taught._engine.lineage().labels == taught._engine.model("labels").version
    assert taught._engine.fit(read_runs(RUNS)).lineage().labels == ""


@pytest.mark.parametrize("seed", range(3))
def test_labels_drawn_by_lot_make_the_blame_no_surer(seed):
    records, labels = conferring(20, culprit=None, seed=seed)
    before, after = (
        fmean(run.diagnosis.confidence for run in engine.score(read_runs(OTHERS)))
        for engine in (fitted([]), fitted(as_labels(labels), records))
    )
    assert after <= before


@pytest.mark.parametrize("count", [1, 2])
def test_a_label_or_two_change_nothing(count):
    assert fitted(as_labels(CAUSES[:count])).model("labels").data == b""


def test_a_model_s_labels_teach_but_not_against_people_s():
    def right(labels):
        return hits([run.diagnosis for run in fitted(labels).score(read_runs(OTHERS))])

    assert right(as_labels(CAUSES, "model")) == 1
    misled = as_labels(conferring(40, culprit="clerk")[1], "model")
    assert right(misled) == 0
    assert right(misled + as_labels(CAUSES[:10])) == 1


def test_no_row_comes_from_a_fit_to_the_labels_of_its_own_fold():
    runs, (_, wrong) = read_runs(RUNS), conferring(40, culprit="clerk")
    own = {run.id for run in runs if fold_of(run.family_id) == 0}
    swapped = [b if a["trajectory_id"] in own else a for a, b in zip(CAUSES, wrong, strict=True)]
    before, after = (
        fitted(as_labels(causes + judged(causes))).score(runs) for causes in (CAUSES, swapped)
    )
    assert {a.trajectory.id for a, b in zip(before, after, strict=True) if a == b} == own


@pytest.mark.parametrize("origin", ["person", "model"])
def test_no_figure_of_evaluate_comes_from_a_fit_to_the_labels_that_it_is_measured_on(origin):
    """Each fold has an agent of its own, so only a fit that saw a fold could get it right."""
    records, causes = [], []
    for fold, agent in enumerate(AGENTS):
        pairs = zip(*conferring(40, culprit=agent), strict=True)
        for record, cause in (pair for pair in pairs if fold_of(pair[0]["id"]) == fold):
            record["messages"][1 + cause["step_index"]]["name"] = f"only in fold {fold}"
            for index, message in enumerate(record["messages"][1:]):
                if index != cause["step_index"]:
                    message["name"] = f"extra {record['id']} {index}"
            records.append(record)
            causes.append(cause)
    runs, config = read_runs(records), Config.model_validate({"evaluation": {"refit": True}})
    labels = Labels.of(as_labels(causes, origin) + as_labels(judged(causes)) * (origin == "person"))
    found = evaluate_given(runs, labels, RewardEngine(config), config)
    measured, other = (found.causes, found.model_causes)[:: 1 if origin == "person" else -1]
    assert other is None
    assert measured.top_step.count == 40 and measured.top_step.value < 0.5
    if origin == "person":
        (refit,) = (one for one in found.scorers if one.name == "refit")
        assert refit.matched_auroc.value < 0.7


def test_evaluate_shows_what_labels_add():
    config = Config()
    labels = Labels.of(as_labels(CAUSES[:30] + judged(CAUSES[:30])))
    found = evaluate_given(read_runs(RUNS), labels, RewardEngine(config), config)
    assert found.causes.top_step.value == 1 and found.causes.unlearned < 0.5
    by_name = {one.name: one.matched_auroc.value for one in found.scorers if one.matched_auroc}
    assert by_name["refit"] > 0.95 > 0.7 > by_name["hindsight"]
    assert {one.trajectory_id for one in found.to_label} <= {one["id"] for one in RUNS[30:]}
    assert found.to_label


def test_the_slopes_are_those_of_the_losses():
    chance = np.random.default_rng(0)
    traits, right = sparse.csr_matrix(chance.normal(size=(7, 3))), np.array([0, 1, 1, 0, 1, 0, 1.0])
    table, weights = Table(traits, chance.normal(size=7), right, np.array([4, 2, 1])), np.ones(3)
    numeric = approx_fprime(weights, lambda at: table.losses(at)[0].sum())
    assert traits.T @ table.losses(weights)[1] == pytest.approx(numeric, abs=1e-5)
