"""Evaluating the store: when it is redone, on which tasks, and what the check makes of it."""

import json

import dagster as dg
import pytest

from rl_reward_pipeline.defs.evaluation import default_beats_the_baselines, scorer_evaluation
from rl_reward_pipeline.pipeline import evaluate
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.evaluate import stored_evaluation, update_evaluation
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.train import train

HEADER = "trajectory_id,step_index,label\n"


def write_log(path, tasks, attempts=4):
    """Every attempt says the same, so nothing can tell the successes from the failures."""
    messages = [
        {"role": "user", "content": "Go."},
        *[{"role": "assistant", "content": "Done."}] * 2,
    ]
    records = (
        {"id": f"{task}-{n}", "task_id": str(task), "outcome": n % 2, "messages": messages}
        for task in tasks
        for n in range(attempts)
    )
    path.write_text("\n".join(map(json.dumps, records)))


def opened(folder, **evaluation):
    values = {"sources": [{"path": "*.jsonl"}], "evaluation": evaluation}
    context = {"file": folder / "rl_reward.toml", "root": folder}
    project = Project(Config.model_validate(values, context=context))
    ingest(project)
    train(project)
    return project


@pytest.fixture
def folder(tmp_path):
    write_log(tmp_path / "first.jsonl", range(20))
    return tmp_path


def test_it_is_redone_only_when_the_store_or_the_labels_change(folder, monkeypatch):
    made, compare = [], evaluate.compare
    monkeypatch.setattr(evaluate, "compare", lambda *a, **k: made.append(a) or compare(*a, **k))

    def updated():
        with opened(folder, labels="labels.csv") as project:
            found = update_evaluation(project)
            assert stored_evaluation(project.store) == found
            return found

    first = updated()
    assert "labels were not used" in first.notes[0]
    assert (updated(), len(made)) == (first, 1)
    (folder / "labels.csv").write_text(f"{HEADER}0-0,0,good\n0-0,2,good\n")
    assert (updated().labels.good, updated().labels.unknown_steps, len(made)) == (1, 1, 2)
    write_log(folder / "second.jsonl", range(20, 45))
    doubled = updated()
    assert (doubled.tasks, len(made)) == (45, 3)
    assert first.novelty[0].drift is None and doubled.novelty[0].drift.mean_change > 0


def test_the_sample_is_bounded_stated_and_holds_the_labelled_runs(folder):
    write_log(folder / "large.jsonl", ["large"], attempts=500)
    (folder / "labels.csv").write_text(f"{HEADER}large-401,0,good\nlarge-403,0,bad\n")
    with opened(folder, max_steps=100, min_tasks=5, labels="labels.csv") as project:
        found = update_evaluation(project)
    assert 90 < found.steps <= 100
    assert f"{found.tasks} of 21 tasks" in found.notes[0]
    assert found.scorers[0].matched_auroc.count == 1


@pytest.mark.parametrize(("tasks", "passed"), [(20, False), (3, True), (0, True)])
def test_the_check_warns_of_a_default_that_is_no_better(tmp_path, tasks, passed):
    write_log(tmp_path / "log.jsonl", range(tasks))
    with opened(tmp_path) as project:
        resources = {"project": dg.ResourceDefinition.hardcoded_resource(project)}
        result = dg.materialize(
            [scorer_evaluation, default_beats_the_baselines], resources=resources
        )
    (check,) = result.get_asset_check_evaluations()
    assert result.success
    assert (check.passed, check.severity) == (passed, dg.AssetCheckSeverity.WARN)
