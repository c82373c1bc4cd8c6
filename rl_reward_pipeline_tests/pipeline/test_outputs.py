"""A folder of reports is written over nothing that the project reads or keeps."""

import pytest

from rl_reward_pipeline_tests.projects import history, write_config, write_log


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["score", "logs", "--report"], "SCORE_REPORT.md"),
        (["survey", "--output"], "RESEARCH_REPORT.md"),
    ],
)
def test_a_report_is_not_written_over_a_source_or_into_the_store(cli, tmp_path, command, name):
    write_config(tmp_path)
    write_log(tmp_path, history())
    (tmp_path / "logs" / name).write_text("Mine.")
    for folder, cause in [("logs", "belongs to the source"), (".rl_reward/x", "store's folder")]:
        assert cause in cli(*command, folder, cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "logs" / name).read_text() == "Mine."
