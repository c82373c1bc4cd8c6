import json

import pytest

from benchmarks.datasets import DATA_SETS
from benchmarks.quality_measures import measure, scorer_rater
from benchmarks.quality_reference import reference_beside, reference_rater
from benchmarks.quality_synthetic import answering
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline_tests.scorers.hindsight.runs import hindsight


def test_intercode_rewards_become_labels_and_stay_out_of_the_records(tmp_path):
    turns = {
        "actions": list("abcde"),
        "observations": list("ABCD"),
        "rewards": [0.67, 0.68, 0.81, 1, 0],
    }
    runs = {"0": {"dataset": "./x/fs.json", "task_id": 7, "query": "Count.", "turn_history": turns}}
    path = tmp_path / "intercode/data/results/bash/model/ic_bash_multiturn_model_10_turns.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(runs))
    data = DATA_SETS["bash"](tmp_path)
    ((run,),) = data.tasks()
    assert (run.task_id, run.succeeded, len(run.steps)) == ("fs.json:7", True, 4)
    assert data.labels == {(run.id, 1): False, (run.id, 2): True, (run.id, 3): True}
    assert "0.81" not in json.dumps(data.records)


def test_a_folder_without_the_data_is_named(tmp_path):
    with pytest.raises(UsageError, match="holds no tau-bench"):
        DATA_SETS["airline"](tmp_path)


def test_a_reference_beside_the_data_is_measured_on_the_same_steps(tmp_path):
    data = answering(tmp_path)
    path = tmp_path / "reference_scorer.py"
    path.write_text(f"def score(records): return {data.labels!r}")
    assert reference_beside(tmp_path / "data") == path
    figures = measure(reference_rater(path, data), data, data.tasks()[:20], ["auroc", "alone"])
    assert [figure.value for figure in figures.values()] == [1, 1]
    with pytest.raises(UsageError, match="not a Python file"):
        reference_rater(tmp_path / "missing.py", data)


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("bash", {"auroc": 0.87}),
        ("airline", {"auroc": 0.93, "alone": 0.78}),
    ],
)
def test_hindsight_keeps_its_quality_on_the_public_sets(shared, name, floors):
    data = DATA_SETS[name](shared / "data")
    figures = measure(scorer_rater(hindsight()), data, data.tasks(), floors)
    assert {key: figures[key].value for key in floors if figures[key].value < floors[key]} == {}
