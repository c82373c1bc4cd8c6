import dagster as dg
import pytest

from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline_tests.repositories import PLAIN, RND, commit, write_files


@pytest.fixture
def config(tmp_path):
    write_files(tmp_path, {"rl_reward.toml": 'repositories = ["lib", "absent"]'})
    return load_config(tmp_path / "rl_reward.toml")


def test_the_nightly_runs_version_each_clone_by_its_commit_and_pass_over_a_failure(config):
    head = commit(config.root / "lib", {"a.py": PLAIN})
    definitions = build_definitions(config)
    context = dg.build_schedule_context(repository_def=definitions.get_repository_def())
    requests = (
        definitions.resolve_schedule_def("survey_schedule").evaluate_tick(context).run_requests
    )
    job = definitions.resolve_job_def("survey_repository_job")
    lib, absent = (job.execute_in_process(partition_key=each.partition_key) for each in requests)
    assert lib.asset_materializations_for_node("repo_clone")[0].tags["dagster/data_version"] == head
    assert absent.success and not absent.asset_materializations_for_node("repo_clone")
    (observed,) = absent.asset_observations_for_node("repo_clone")
    assert "not a folder" in observed.metadata["error"].value
    compared = definitions.resolve_job_def("survey_comparison_job").execute_in_process()
    (check,) = compared.get_asset_check_evaluations()
    assert check.passed and check.check_name == "citations_resolve"


def test_the_sensor_asks_for_new_repositories_and_then_for_changed_documents(config):
    definitions = build_definitions(config)

    def survey(name):
        job = definitions.resolve_job_def("survey_repository_job")
        job.execute_in_process(partition_key=name)

    def requests():
        with dg.DagsterInstance.ephemeral() as instance, Project(config) as project:
            context = dg.build_sensor_context(instance=instance, resources={"project": project})
            return definitions.resolve_sensor_def("survey_changed_sensor")(context).run_requests

    commit(config.root / "lib", {"a.py": PLAIN})
    assert [request.partition_key for request in requests()] == ["lib", "absent"]
    survey("lib")
    survey("absent")
    (first,) = requests()
    assert first.job_name == "survey_documents_job"
    survey("lib")
    assert requests()[0].run_key == first.run_key
    commit(config.root / "lib", {"rnd.py": RND})
    survey("lib")
    assert requests()[0].run_key != first.run_key
