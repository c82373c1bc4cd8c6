"""What the documents are told about a project's history."""

import pytest

from rl_reward_pipeline.api import read_runs
from rl_reward_pipeline.example.history import example_records
from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline.example.recognition import is_synthetic
from rl_reward_pipeline.pipeline import survey_history
from rl_reward_pipeline.pipeline.evaluate import update_evaluation
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.survey import Survey, write_report
from rl_reward_pipeline.pipeline.synthetic import stored_synthetic_note
from rl_reward_pipeline.survey.settings import Repository
from rl_reward_pipeline_tests.projects import (
    history,
    open_project,
    run_stages,
    write_config,
    write_log,
)
from rl_reward_pipeline_tests.repositories import METHODS, write_files


def test_methods_without_a_model_are_measured_though_not_enabled_and_only_once(
    tmp_path, monkeypatch
):
    records = list(history(tasks=14))
    for one in records[:12]:  # four tasks also take a kind of step that no other does
        one["messages"][1]["tool_calls"][0]["function"] = {"name": "fetch", "arguments": "{}"}
    write_log(tmp_path, records)
    write_config(tmp_path)
    run_stages(tmp_path)
    with open_project(tmp_path) as project:
        update_evaluation(project)
        measured = survey_history.update_history(project, tmp_path / "unused").measurements
        monkeypatch.delattr(survey_history, "evaluate_methods")
        assert survey_history.update_history(project, tmp_path / "unused").measurements == measured
    tested = {each.scorer: (each.purpose, each.rival) for each in measured.scorers if each.auroc}
    assert tested.items() >= {
        ("at_grpo", ("credit", "process")),
        ("gae", ("credit", "hindsight")),
        ("rnd", ("novelty", "counts")),
        ("icm", ("novelty", "counts")),
    }
    assert "fetch" in measured.withheld_kind and measured.of("rnd").value > 0.8
    assert measured.of("gae").result == "unclear"  # without labels, nothing can count against it


def test_the_example_is_known_by_its_runs_and_not_by_their_ids():
    example = list(example_records())
    assert all(map(is_synthetic, read_runs(example)))
    namesake = example[0] | {"messages": next(history())["messages"]}
    own_agent = example[1] | {"agent": "ours"}
    assert [is_synthetic(run) for run in read_runs([namesake, own_agent])] == [False, False]


@pytest.mark.parametrize(("real", "says"), [(0, "are the bundled example"), (1, "13 of these 14")])
def test_the_examples_queue_is_known_beside_a_logged_task_with_a_rows_id(tmp_path, real, says):
    write_example_queue(tmp_path)
    write_log(tmp_path, [one | {"task_id": "3"} for one in history(tasks=1, attempts=real)])
    write_config(tmp_path, '[[sources]]\nurl = "sqlite:///queue.db"\ninstruction_root = "tasks"')
    with open_project(tmp_path) as project:
        ingest(project)
        assert says in stored_synthetic_note(project.store)


@pytest.mark.parametrize("synthetic", [True, False])
def test_every_document_and_page_says_when_the_history_is_synthetic(tmp_path, synthetic):
    write_log(tmp_path, list(example_records() if synthetic else history())[:4])
    write_config(tmp_path)
    run_stages(tmp_path)
    library, out = (
        Repository(path=write_files(tmp_path / "lib", METHODS), name="lib"),
        tmp_path / "out",
    )
    with open_project(tmp_path) as project:
        update_evaluation(project)
        update_report(project, out)
        (survey := Survey(project.config, None, [library])).refresh()
        write_report(survey, out, project, beside_score_report=True)
    texts = [path.read_text() for kind in ("md", "html") for path in out.rglob(f"*.{kind}")]
    assert len(texts) == 12 and {"Synthetic history." in text for text in texts} == {synthetic}
    assert ("on your history" in (out / "RESEARCH_REPORT.md").read_text()) != synthetic
