import pytest

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.scorers.process import ProcessScorer
from rl_reward_pipeline.store import schema
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)


@pytest.fixture
def folder(tmp_path, store_url):
    write_config(tmp_path, store_url=store_url)
    write_log(tmp_path, history())
    run_stages(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("new_losses", "taken"),
    [([0.9, 1.0, 0.8, 0.9], False), ([0.9, 0.2, 0.8, 0.3], True), ([0.1, 0.2, 0.1, 0.2], True)],
    ids=["clearly worse", "worse by chance", "better"],
)
def test_only_a_clearly_worse_model_is_refused(folder, monkeypatch, new_losses, taken):
    monkeypatch.setattr(ProcessScorer, "train", lambda self, tasks: ScorerModel(b"new"))
    monkeypatch.setattr(
        ProcessScorer,
        "held_out_losses",
        lambda self, tasks, model: new_losses if model.data else [0.5] * 4,
    )
    with open_project(folder) as project:
        (training,) = train(project, retrain=True, names=["process"])
        assert project.engine().model("process").data == (b"new" if taken else b"")
    assert training.decision.startswith("trained" if taken else "kept")


def test_retraining_on_the_same_history_changes_no_score(folder):
    assert run_stages(folder, retrain=True) == 0


def test_a_damaged_model_is_a_clear_error_that_retraining_mends(folder):
    before = stored_rows(folder)
    with open_project(folder) as project, project.store.write() as connection:
        connection.execute(schema.models.update().values(data=b"\x00 damaged"))
    write_log(folder, [record("extra", [("ls", "a")])], "extra.jsonl")
    with pytest.raises(StoreError, match=r"is damaged.*--retrain"):
        run_stages(folder)
    assert stored_rows(folder) == before
    run_stages(folder, retrain=True)
    assert len(stored_rows(folder)) == len(before) + 1
