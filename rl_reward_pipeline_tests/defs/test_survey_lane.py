import dagster as dg
import pytest

from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline_tests.defs.simulated import failing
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
    (reached,) = absent.get_asset_check_evaluations()
    assert not reached.passed and "not a folder" in reached.description
    compared = definitions.resolve_job_def("survey_comparison_job").execute_in_process()
    (check,) = compared.get_asset_check_evaluations()
    assert check.passed and check.check_name == "citations_resolve"


def test_the_sensor_finishes_a_broken_visit_and_follows_the_findings(config, start, later):
    daemon, sensor = start(config.file), "survey_changed_sensor"

    def asked():
        return [request.partition_key or request.job_name for request in daemon.tick(sensor)]

    commit(config.root / "lib", {"a.py": PLAIN})
    assert asked() == ["lib", "absent"]
    with failing("survey.Survey.analyse", dg.DagsterExecutionInterruptedError()):
        daemon.execute("survey_repository_job", partition_key="lib")  # its folder now exists
    daemon.restart()
    assert asked() == ["lib", "absent"]
    daemon.turn(sensor)
    assert daemon.turn(sensor) == ["survey_documents_job"]
    assert "](http://127.0.0.1:7575/COMP" in daemon.shown("research_report")["document"]
    assert asked() == []
    commit(config.root / "lib", {"rnd.py": RND})
    daemon.execute("survey_repository_job", partition_key="lib")
    assert asked() == ["survey_documents_job"]
    with later(3600):
        assert "absent" in asked()


def test_a_repository_added_while_the_server_runs_holds_up_no_other(config, start):
    daemon, sensor = start(config.file), "survey_changed_sensor"
    config.file.write_text('repositories = ["lib", "added"]')
    assert [request.partition_key for request in daemon.tick(sensor)] == ["lib"]
    config.file.write_text('repositories = ["added"]')
    assert daemon.tick(sensor) == []
    assert daemon.reasons[sensor] == "Reload the code location to survey added."
