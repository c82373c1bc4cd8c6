from datetime import date
from pathlib import Path

import dagster as dg
import pytest

from rl_reward_pipeline.defs import instance as instance_files
from rl_reward_pipeline.defs.event_log import erase_mentions
from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.defs.step_scores import range_tags
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline_tests.conftest import CHECKOUT
from rl_reward_pipeline_tests.projects import history, write_config, write_log

PARENTS = {
    "trajectories": set(),
    "shaped_outcomes": {"trajectories"},
    "step_labels": {"trajectories"},
    "reward_model": {"shaped_outcomes", "step_labels"},
    "step_scores": {"reward_model"},
    "scorer_evaluation": {"step_scores"},
    "agent_credit": {"step_scores"},
    "diagnoses": {"step_scores"},
    "training_exports": {"diagnoses"},
    "queue_rewards": {"diagnoses"},
    "score_report": {"agent_credit", "scorer_evaluation", "diagnoses"},
    "repository_list": set(),
    "repo_clone": {"repository_list"},
    "repo_analysis": {"repo_clone"},
    "dependency_check": {"repo_clone"},
    "comparison_matrix": {"repo_analysis"},
    "integration_roadmap": {"repo_analysis", "dependency_check"},
    "research_report": {"comparison_matrix", "integration_roadmap", "scorer_evaluation"},
}
DAYS = range_tags(Days(date(2025, 12, 1), date(2025, 12, 4)))


@pytest.fixture(scope="module")
def checkout_definitions():
    return build_definitions(load_config(CHECKOUT / "rl_reward.toml"))


@pytest.fixture
def execute(tmp_path):
    write_log(tmp_path, history())
    config = load_config(write_config(tmp_path, "[automation]\nshard_steps = 20"))
    definitions = build_definitions(config)

    def run(job, **options):
        return definitions.resolve_job_def(job).execute_in_process(instance=run.instance, **options)

    run.instance = dg.DagsterInstance.ephemeral()
    return run


def test_the_graph_has_its_assets_each_described(checkout_definitions):
    dg.Definitions.validate_loadable(checkout_definitions)
    specs = {spec.key.path[-1]: spec for spec in checkout_definitions.resolve_all_asset_specs()}
    assert specs.keys() == PARENTS.keys()
    for name, spec in specs.items():
        assert {dep.asset_key.path[-1] for dep in spec.deps} >= PARENTS[name], name
        assert spec.description and spec.kinds and spec.group_name != "default", name


def test_no_root_is_partitioned_or_materialize_all_would_fail(checkout_definitions):
    roots = [spec for spec in checkout_definitions.resolve_all_asset_specs() if not spec.deps]
    assert [spec.partitions_def for spec in roots] == [None, None]


def test_every_schedule_and_sensor_starts_switched_on(checkout_definitions):
    automation = [*checkout_definitions.schedules, *checkout_definitions.sensors]
    assert {"nightly_schedule", "retrain_schedule"} < {one.name for one in automation}
    assert {one.default_status.value for one in automation} == {"RUNNING"}


@pytest.mark.parametrize("name", ["dagster.yaml", "workspace.yaml"])
def test_dagster_dev_in_the_checkout_has_the_packaged_settings(name):
    packaged = Path(instance_files.__file__).with_name(name)
    assert (CHECKOUT / name).read_text() == packaged.read_text()


def test_a_range_is_split_into_shards_and_each_day_gets_its_own_figures(execute):
    execute("ingest_job")
    result = execute("scoring_job", tags=DAYS)
    shards = [event for event in result.get_step_success_events() if "_of_3" in event.step_key]
    runs = {
        event.partition: event.materialization.metadata["runs"].value
        for event in result.get_asset_materialization_events()
    }
    assert len(shards) == 3
    assert runs == {"2025-12-01": 6, "2025-12-02": 6, "2025-12-03": 6, "2025-12-04": 0}


def test_previews_of_a_forgotten_run_leave_the_event_log(execute):
    ingested, scored = execute("ingest_job"), execute("scoring_job", tags=DAYS)
    erase_mentions(execute.instance, ["never shown"])
    assert execute.instance.has_run(scored.run_id)
    erase_mentions(execute.instance, [run["id"] for run in history() if not run["outcome"]])
    assert [run.run_id for run in execute.instance.get_runs()] == [ingested.run_id]


def test_a_sentence_that_names_a_forgotten_run_leaves_the_event_log(execute, tmp_path):
    (tmp_path / "labels.csv").write_text("trajectory_id,step_index,label\nt0-0,9,good\n")
    write_config(tmp_path, '[evaluation]\nlabels = "labels.csv"')
    checks = execute("ingest_job").get_asset_check_evaluations()
    assert [check.check_name for check in checks if not check.passed] == ["labels_are_usable"]
    erase_mentions(execute.instance, ["t0"])
    assert execute.instance.get_runs()
    erase_mentions(execute.instance, ["t0-0"])
    assert not execute.instance.get_runs()
