"""Labels in the store and in files: who outranks whom, and what becomes of them."""

import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.labels import LABEL_NAMES, ORIGINS, Labels, StepLabel, standing
from rl_reward_pipeline.evaluation.to_label import worth_labelling
from rl_reward_pipeline.pipeline.evaluate import update_evaluation
from rl_reward_pipeline.pipeline.export import export_stream, update_exports
from rl_reward_pipeline.pipeline.forget import forget
from rl_reward_pipeline.pipeline.labels import (
    import_labels,
    project_labels,
    set_label,
    update_labels,
)
from rl_reward_pipeline.pipeline.labels_due import note_taught, why_labels_are_due
from rl_reward_pipeline.sources.label_files import label_in_file, labels_text
from rl_reward_pipeline.sources.labels import match_labels, read_label_rows
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.forget import Selection
from rl_reward_pipeline.store.model_diagnoses import failed_run_states, save_model_diagnoses
from rl_reward_pipeline.store.step_labels import load_labels
from rl_reward_pipeline_tests.model.domains import conferring
from rl_reward_pipeline_tests.projects import (
    open_project,
    record,
    run_stages,
    write_config,
    write_log,
)

HEADER = "trajectory_id,step_index,label\n"
STEPS = [("ls", "a.csv"), ("cat a.tsv", "cat: a.tsv: No such file or directory"), ("pwd", "/")]


def records(**steps):
    return [
        record(name, steps.get(name, STEPS), task_id=name[0], outcome=int(name == "a0"))
        for name in ("a0", "a1", "a2", "b1")
    ]


@pytest.fixture
def project(tmp_path):
    write_log(tmp_path, records())
    (tmp_path / "labels.csv").write_text(HEADER)
    exports = '[exports]\nformats = ["trl-unpaired"]\ntest_share = 0'
    write_config(tmp_path, f'[evaluation]\nlabels = "labels.csv"\n{exports}')
    run_stages(tmp_path)
    with open_project(tmp_path) as opened:
        yield opened


def answer(project, run_id, step, model="m"):
    (own,) = (one for one in load_diagnoses(project.store) if one.trajectory_id == run_id)
    states = failed_run_states(project.store)
    save_model_diagnoses(project.store, [replace(own, step=step, by=model)], states, model)


def test_a_person_outranks_a_file_and_a_file_a_model(project, tmp_path):
    answer(project, "a1", 0)
    assert project_labels(project).model_causes == {"a1": {0}}
    (tmp_path / "labels.csv").write_text(f"{HEADER}a1,1,cause\na1,2,bad\n")
    found = update_labels(project)
    assert (found.causes, found.model_causes) == ({"a1": {1}}, {})
    set_label(project.store, "a1", 2, "good")
    set_label(project.store, "a1", 1, "good")
    found = project_labels(project)
    assert (found.causes, found.model_causes) == ({}, {"a1": {0}})
    assert found.good == {("a1", 1): True, ("a1", 2): True}
    set_label(project.store, "a1", 1, None)
    assert project_labels(project).causes == {"a1": {1}}


LABELS = st.builds(
    StepLabel, st.just("a"), st.integers(0, 2), *map(st.sampled_from, (LABEL_NAMES, ORIGINS))
)


@given(st.lists(LABELS, unique=True))
def test_what_stands_depends_on_no_order_and_holds_all_that_a_person_said(labels):
    kept = standing(labels)
    assert kept == standing(reversed(labels))
    assert {one for one in labels if one.origin == "person"} <= set(kept)
    assert len({one.origin for one in kept if one.label == "cause"}) <= 1


def test_a_later_model_replaces_the_earlier_one_s_cause(project):
    answer(project, "a1", 0)
    answer(project, "a1", 2, "newer")
    assert load_labels(project.store) == [StepLabel("a1", 2, "cause", "model", "newer")]


def test_the_configured_file_is_mirrored_and_an_import_stays(project, tmp_path):
    (other := tmp_path / "other.csv").write_text(f"{HEADER}b1,0,bad\nnobody,0,bad\n")
    found = import_labels(project.store, read_label_rows(other), other.name)
    assert found.unknown_steps == ["other.csv:3: there is no run 'nobody'"]
    for rows, stored in (("a1,0,good\na1,1,bad\n", 3), ("a1,0,good\n", 2)):
        (tmp_path / "labels.csv").write_text(HEADER + rows)
        update_labels(project)
        assert len(load_labels(project.store)) == stored
    (tmp_path / "labels.csv").unlink()
    assert update_labels(project).good == {("a1", 0): True, ("b1", 0): False}


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (("zz", 0, "bad"), "No stored run"),
        (("a1", 3, "bad"), "no step 3"),
        (("a1", 0, "x"), "one of"),
    ],
)
def test_a_label_on_nothing_is_refused(project, label, cause):
    with pytest.raises(UsageError, match=cause):
        set_label(project.store, *label)


def test_a_label_stands_while_its_step_is_the_same(project, tmp_path):
    answer(project, "a1", 0)
    set_label(project.store, "a1", 0, "bad")
    set_label(project.store, "a1", 1, "cause")
    write_log(tmp_path, records(a1=[STEPS[0], ("cat a.csv", "1")]))
    run_stages(tmp_path)
    found = project_labels(project)
    assert found.standing == (StepLabel("a1", 0, "bad"),)
    assert "step 1 of 'a1' has changed" in found.unused[0]


def test_forgetting_a_run_removes_its_labels_for_good(project, tmp_path):
    (tmp_path / "labels.csv").write_text(f"{HEADER}a1,2,bad\nb1,0,good\n")
    update_labels(project)
    answer(project, "a1", 0)
    set_label(project.store, "a1", 1, "cause")
    forget(project, Selection(run_ids=frozenset({"a1"})))
    assert [one.trajectory_id for one in load_labels(project.store)] == ["b1"]
    assert update_labels(project).run_ids == {"b1"}
    (problem,) = update_labels(project).unused
    assert problem.endswith(": its run was forgotten")


def test_a_person_s_label_decides_the_exports_and_a_model_s_does_not(project):
    def exported(name):
        export_stream(project, name, None, file := io.BytesIO())
        return [json.loads(line) for line in file.getvalue().splitlines()]

    def labels():
        (written,) = (one for one in update_exports(project) if one.rows)
        rows = map(json.loads, Path(written.path).read_text().splitlines())
        unpaired = [row["label"] for row in rows if row["trajectory_id"] == "b1"]
        (stepwise,) = (row for row in exported("trl-stepwise") if row["trajectory_id"] == "b1")
        assert stepwise["labels"] == unpaired
        return unpaired

    before = labels()
    answer(project, "b1", 2)
    assert labels() == before
    for index, good in enumerate(before):
        set_label(project.store, "b1", index, "cause" if good else "good")
    assert labels() == [not good for good in before]


def test_the_next_runs_to_label_spread_over_tasks_and_leave_out_the_labelled(project):
    diagnoses = load_diagnoses(project.store)
    assert {one.task_id for one in worth_labelling(diagnoses, None, 2)} == {"a", "b"}
    labels = Labels.of([StepLabel("a1", 1, "cause")])
    assert [one.trajectory_id for one in worth_labelling(diagnoses, labels)] == ["b1", "a2"]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_a_file_for_loose_runs_is_made_changed_and_emptied(tmp_path, name):
    path, runs = tmp_path / name, {"=1+1": 2, 'a;"b"': 1}

    def read():
        return match_labels(read_label_rows(path, may_be_empty=True), runs)

    label_in_file(path, "=1+1", 1, "good")
    label_in_file(path, 'a;"b"', 0, "bad")
    label_in_file(path, "=1+1", 1, "cause")
    assert (read().good, read().causes) == ({('a;"b"', 0): False}, {"=1+1": {1}})
    assert path.read_text() == labels_text(read().standing[::-1], as_json=name != "labels.csv")
    assert ('"\'=1+1"' in path.read_text()) == (name == "labels.csv")
    label_in_file(path, "=1+1", 1, None)
    label_in_file(path, 'a;"b"', 0, None)
    assert read().standing == ()


def test_saving_a_label_keeps_the_rest_of_the_file(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("label;trajectory_id;step_index;note\n1;a;0;\n-1;a;1;why\n0;a;2;\n1;gone;0;\n")
    label_in_file(path, "a", 1, "cause")
    found = match_labels(read_label_rows(path), {"a": 3})
    assert (found.good, found.neutral, len(found.unused)) == ({("a", 0): True}, 1, 1)
    assert '"a","1","cause","why"' in path.read_text()
    path.write_text(f"{HEADER}a,0,good,stray\n")
    with pytest.raises(DataError, match="would lose"):
        label_in_file(path, "a", 1, "bad")


def test_new_labels_reach_the_next_training_and_leave_it_when_they_go(tmp_path):
    runs, causes = conferring(20)
    write_log(tmp_path, runs)
    write_config(tmp_path)
    run_stages(tmp_path)
    with open_project(tmp_path) as project:
        shipped = load_diagnoses(project.store)
        set_label(project.store, *causes[0].values())
        assert run_stages(tmp_path) == 0, "a label that teaches nothing rescores nothing"
        for one in causes[:15]:
            set_label(project.store, *one.values())
        assert (run_stages(tmp_path), run_stages(tmp_path)) == (20, 0)
        steps = {one.trajectory_id: one.step for one in load_diagnoses(project.store)}
        assert steps == {one["trajectory_id"]: one["step_index"] for one in causes}
        assert update_evaluation(project).causes.top_step.count == 15
        for one in causes[:15]:
            set_label(project.store, one["trajectory_id"], one["step_index"], None)
        run_stages(tmp_path)
        assert load_diagnoses(project.store) == shipped
        assert update_evaluation(project).causes is None


def test_a_model_s_labels_are_learned_from_each_time_that_they_double(project):
    def by_model(count):
        return Labels.of(StepLabel(f"run{n}", 0, "cause", "model") for n in range(count))

    assert why_labels_are_due(project.store, by_model(4))
    note_taught(project.store, by_model(4))
    assert not why_labels_are_due(project.store, by_model(7))
    assert why_labels_are_due(project.store, by_model(8))
