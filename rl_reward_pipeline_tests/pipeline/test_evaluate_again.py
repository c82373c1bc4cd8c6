"""A later evaluation does less than a fresh one, and finds the same."""

from dataclasses import replace

import pytest

from rl_reward_pipeline.core.sampling import training_sample
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.evaluation.compare import compare
from rl_reward_pipeline.evaluation.memo import Memo
from rl_reward_pipeline.evaluation.readings import Candidate
from rl_reward_pipeline.evaluation.samples import draw
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.evaluation.to_label import worth_labelling
from rl_reward_pipeline.pipeline.evaluate import evaluate_store, update_evaluation
from rl_reward_pipeline.pipeline.labels import project_labels, set_label
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.store import samples
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.model_diagnoses import failed_run_states, save_model_diagnoses
from rl_reward_pipeline.store.staleness import list_tasks
from rl_reward_pipeline.store.to_label import stored_worth_labelling
from rl_reward_pipeline_tests.evaluation import histories
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)

LOOK = ("ls", "a.csv")


def test_only_new_and_changed_tasks_are_scored_again(tmp_path, monkeypatch):
    asked, score = set(), HindsightScorer.score

    def watched(scorer, tasks, model):
        asked.update(task[0].task_id for task in tasks)
        return score(scorer, tasks, model)

    def night(**options):
        run_stages(tmp_path, **options)
        with open_project(tmp_path) as project:
            asked.clear()
            found, scored = update_evaluation(project), set(asked)
            assert found == evaluate_store(project, project_labels(project))
            assert found.causes.top_step.count == 1
            return scored

    monkeypatch.setattr(HindsightScorer, "score", watched)
    write_log(tmp_path, [*history(tasks=12), record("lost", [LOOK], task_id="t1", outcome=0)])
    (tmp_path / "labels.csv").write_text("trajectory_id,step_index,label\nlost,0,cause\n")
    write_config(tmp_path, '[evaluation]\nlabels = "labels.csv"')
    assert len(night()) == 12
    late = [record("late", [LOOK], task_id="t3", outcome=0), record("new", [LOOK])]
    write_log(tmp_path, late, "late.jsonl")
    assert night() == {"t3", "new"}
    write_log(tmp_path, history(tasks=14, prefix="u"), "doubled.jsonl")
    assert len(night(retrain=True)) == 27


def test_a_task_that_a_scorer_failed_on_for_now_is_asked_about_again():
    tasks, down = group_tasks(histories.history(tasks=3)), {"task1"}
    scorer = histories.RuleOfThumb("process", lambda run, *_: None if run.task_id in down else 0.5)

    def evaluated(memo):
        candidates = {"process": Candidate(scorer, ScorerModel())}
        return compare(tasks, candidates, "process", EvaluationSettings(), memo=memo)

    assert not evaluated(first := Memo({})).complete
    down.clear()
    scorer.asked.clear()
    assert evaluated(Memo(first.used)).scorers[0].coverage.share == 1
    assert {run.task_id for run in scorer.asked} == {"task1"}


@pytest.fixture
def project(tmp_path, store_url):
    """Ids whose order depends on the language, and tasks of many sizes."""
    runs = [
        record(f"{name}{n}", [LOOK] * (1 + at % 7), task_id=name, outcome=0)
        for at, name in enumerate([*"aBcDeFgHiJkLmÉ_", "a b", "A-b"])
        for n in range(1 + at % 3)
    ]
    write_log(tmp_path, [*runs, *history()])
    write_config(tmp_path, store_url=store_url)
    run_stages(tmp_path)
    with open_project(tmp_path) as opened:
        yield opened


def test_the_store_draws_the_tasks_and_runs_that_a_list_of_them_all_would_give(
    project, monkeypatch
):
    monkeypatch.setattr(samples, "_PAGE", 3)
    store, headers = project.store, list_tasks(project.store)
    with store.read() as connection:
        for steps in (1, 23, 60, 10_000):
            drawn = samples.training_tasks(connection, steps)
            assert sorted(drawn) == training_sample(headers, steps) != []
            for share in (4, 100):
                capped = [replace(one, size=min(one.size, share)) for one in headers]
                drawn = samples.tasks_within(connection, steps, share, {"c", "t2"})
                assert drawn == draw(capped, steps, {"c", "t2"}) != set()

    def to_label():
        labels = project_labels(project)
        found = stored_worth_labelling(store, labels)
        assert found == worth_labelling(load_diagnoses(store), labels) and len(found) == 10
        return found

    first, second, *_ = to_label()
    set_label(store, first.trajectory_id, 0, "cause")
    (own,) = (one for one in load_diagnoses(store) if one.trajectory_id == second.trajectory_id)
    answer = replace(own, by="m", kind="gave_up", confidence=0.99)
    save_model_diagnoses(store, [answer], failed_run_states(store), "m")
    assert not {first.trajectory_id, second.trajectory_id} & {r.trajectory_id for r in to_label()}
